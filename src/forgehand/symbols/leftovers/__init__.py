"""Find the uses that a removed definition leaves behind.

A shared name proves nothing. A use counts only if the language's scoping ties it to the removed
definition, and nothing else in the tree could supply the name.
"""

from collections.abc import Iterator, Sequence

from forgehand.symbols.index import ChangeIndex
from forgehand.symbols.leftovers.members import uses_of_member
from forgehand.symbols.leftovers.removals import Leftover, Removal, removals
from forgehand.symbols.leftovers.top_level import uses_of_top_level
from forgehand.vcs.change import FileChange

__all__ = ["Leftover", "Removal", "leftovers"]


def leftovers(index: ChangeIndex, files: Sequence[FileChange]) -> Iterator[tuple[Removal, list[Leftover]]]:
    for removal in removals(index, files):
        find = uses_of_member if removal.definition.owner else uses_of_top_level
        if uses := sorted(set(find(index, removal))):
            yield removal, uses
