"""Order the lines that mention a name by how likely they are to mean the same thing."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from heapq import nsmallest
from typing import NamedTuple

from forgehand.symbols.index import seems_to_define
from forgehand.symbols.languages import LONGEST_LINE, family_of, is_comment, is_test, module_of
from forgehand.vcs.change import Match

_IMPORT = re.compile(r"\s*(?:(?:import|from|use|using|pub use|#include|require)\b|export\s*\{|\w+,?$)")


class Sorted(NamedTuple):
    definers: dict[str, list[Match]]
    users: dict[str, list[Match]]


class Mentions:
    """Each word's lines, sorted once into those that seem to define it and those that use it, by path."""

    def __init__(self, matches: Mapping[str, Sequence[Match]]) -> None:
        self._matches = matches
        self.of = cache(self._sort)

    def _sort(self, word: str) -> Sorted:
        definers, users = defaultdict(list), defaultdict(list)
        for match in self._matches[word]:
            if len(match.text) > LONGEST_LINE or is_comment(match.text, family_of(match.path)):
                continue
            if seems_to_define(match, word):
                definers[match.path].append(match)
            elif not _IMPORT.match(match.text):
                users[match.path].append(match)
        return Sorted(dict(definers), dict(users))


def nearest(paths: Iterable[str], origin: str, known_words: set[str], count: int) -> list[str]:
    """First the file itself, then product code before tests, modules that it names, and close directories."""
    directories = posixpath.dirname(origin).split("/")
    family = family_of(origin)

    def distance(path: str) -> tuple[object, ...]:
        shared = len(posixpath.commonprefix([directories, path.split("/")[:-1]]))
        return path != origin, is_test(path), module_of(path) not in known_words, -shared, path

    return nsmallest(count, (path for path in paths if family_of(path) == family), key=distance)
