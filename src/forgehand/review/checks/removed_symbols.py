"""Report a definition that the change removed or renamed while other code still uses it."""

from collections.abc import Iterator, Sequence

from forgehand.result import Finding
from forgehand.symbols.edits import nearest_changed_line
from forgehand.symbols.index import ChangeIndex
from forgehand.symbols.leftovers import Leftover, Removal, leftovers
from forgehand.vcs.change import FileChange

_MOST_LISTED = 10


def check(index: ChangeIndex, files: Sequence[FileChange]) -> Iterator[Finding]:
    if index.change.whole_files:
        for removal, uses in leftovers(index, files):
            yield _finding(removal, uses)


def _finding(removal: Removal, uses: Sequence[Leftover]) -> Finding:
    file, definition = removal.file, removal.definition
    is_certain = any(use.certain for use in uses)
    name = f"{definition.owner}.{definition.name}".lstrip(".")
    side, line = nearest_changed_line(file, definition.name_line, "old")
    listed = [f"- `{use.path}:{use.line}`" for use in uses[:_MOST_LISTED]]
    if len(uses) > _MOST_LISTED:
        listed.append(f"- and {len(uses) - _MOST_LISTED} more")
    return Finding(
        path=file.path,
        line=line,
        end_line=line,
        side=side,
        severity="blocker" if is_certain else "minor",
        category="correctness",
        confidence=0.95 if is_certain else 0.7,
        title=f"`{name}` is gone but {'is' if is_certain else 'seems to be'} still used",
        body=f"`{file.old_path}` no longer defines `{name}`. These lines still use it:\n\n"
        + "\n".join(listed),
        source="check:removed_symbol",
    )
