"""The snippets that could help with one file, made only as they are asked for."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TypeVar

from forgehand.review.evidence.ranking import Mentions, nearest
from forgehand.symbols.edits import Edit, touches
from forgehand.symbols.index import Snippet, SymbolIndex
from forgehand.symbols.languages import family_of, is_comment, module_of
from forgehand.symbols.outline import Definition
from forgehand.symbols.words import WORD, is_compound, is_searchable
from forgehand.vcs.change import Match

T = TypeVar("T")
_AROUND_CHANGE = 25
_AROUND_PLAIN_CHANGE = 12
_AROUND_USE = 6
_DEFINITION_LINES = 40
_TYPE_LINES = 20
_COMMENT_LINES = 8
_USES_PER_NAME = 4
_MOST_NAMESAKES = 3
_WIDESPREAD = 12


class Candidates:
    def __init__(self, head: SymbolIndex, mentions: Mentions, edit: Edit) -> None:
        self._head = head
        self._mentions = mentions
        self._edit = edit
        self._path = edit.file.path
        self._shown = {line.new for hunk in edit.file.hunks for line in hunk.lines}

    def best_first(self) -> Iterator[Snippet]:
        edit = self._edit
        removed = dict.fromkeys(each.name for each in edit.removed)
        broken = [self._users(name, f"still mentions {name}") for name in removed]
        broken += [self._callers(each) for each in edit.resigned]
        keys = [self._rare_users(word) for word in (*edit.dropped, *edit.new_keys) if word not in removed]
        return _in_turn(
            [
                self._surroundings(),
                _in_turn(broken),
                _in_turn(self._definitions(name) for name in (*edit.used, *edit.dropped)),
                _in_turn(self._callers(each) for each in edit.changed),
                _in_turn(keys),
            ]
        )

    def _surroundings(self) -> Iterator[Snippet]:
        touched = self._edit.touched
        enclosing = [
            each
            for each in self._head.parsed(self._path).definitions
            if each.kind == "function" and touches(touched, each.first, each.last)
        ]
        innermost = {line: each for each in enclosing for line in range(each.first, each.last + 1)}
        reach = min(_AROUND_CHANGE, self._edit.allowance // 40)
        for line in _run_ends(touched):
            if each := innermost.get(line):
                reason = "encloses the change"
                yield Snippet(self._path, max(each.first, line - reach), min(each.last, line + reach), reason)
                yield Snippet(self._path, each.first, each.body_line, reason)
            else:
                plain = min(reach, _AROUND_USE if family_of(self._path) else _AROUND_PLAIN_CHANGE)
                yield Snippet(self._path, line - plain, line + plain, "surrounds the change")

    def _definitions(self, name: str) -> Iterator[Snippet]:
        if own := self._defined_in(self._path, name):
            yield from own[:2]
            return
        definers = self._mentions.of(name).definers
        if len(definers) > (_WIDESPREAD if is_compound(name) else _MOST_NAMESAKES):
            definers = {path: lines for path, lines in definers.items() if self._is_named(path)}
        for path in nearest(definers, self._path, self._words, 2):
            if path != self._path:
                yield from self._defined_in(path, name)[:2]

    def _is_named(self, path: str) -> bool:
        return module_of(path) in self._words

    def _defined_in(self, path: str, name: str) -> list[Snippet]:
        found = [each for each in self._head.parsed(path).definitions if each.name == name]
        found.sort(key=lambda each: each.kind == "value")
        return [self._opening(path, each) for each in found if path == self._path or not each.local]

    def _opening(self, path: str, definition: Definition) -> Snippet:
        """A definition's comment, signature and first lines."""
        lines, family = self._head.lines(path), family_of(path)
        first = definition.first
        while first > max(1, definition.first - _COMMENT_LINES) and is_comment(lines[first - 2], family):
            first -= 1
        most = min(
            _TYPE_LINES if definition.kind == "type" else _DEFINITION_LINES, self._edit.allowance // 25
        )
        return Snippet(
            path, first, min(definition.last, definition.name_line + most), f"defines {definition.name}"
        )

    def _callers(self, definition: Definition) -> Iterator[Snippet]:
        verb = "calls" if definition.kind == "function" else "uses"
        return self._users(definition.name, f"{verb} {definition.name}")

    def _rare_users(self, word: str) -> Iterator[Snippet]:
        if len(self._mentions.of(word).users) <= _WIDESPREAD:
            yield from self._users(word, f"mentions {word}")

    def _users(self, name: str, reason: str) -> Iterator[Snippet]:
        definers, users = self._mentions.of(name)
        is_ambiguous = len(definers) > _MOST_NAMESAKES or not is_searchable(name)
        paths = [self._path] if is_ambiguous else nearest(users, self._path, self._words, _USES_PER_NAME)
        matches = _in_turn(self._unshown(users.get(path, ())) for path in paths)
        for _, match in zip(range(_USES_PER_NAME), matches, strict=False):
            yield Snippet(match.path, match.line - _AROUND_USE, match.line + _AROUND_USE, reason)

    def _unshown(self, matches: Iterable[Match]) -> Iterator[Match]:
        return (match for match in matches if match.path != self._path or match.line not in self._shown)

    @cached_property
    def _words(self) -> set[str]:
        return set(WORD.findall(self._head.text(self._path)))


def _run_ends(lines: Sequence[int]) -> list[int]:
    """The first and last line of each run of consecutive lines."""
    present = set(lines)
    return [line for line in lines if line - 1 not in present or line + 1 not in present]


def _in_turn(sources: Iterable[Iterator[T]]) -> Iterator[T]:
    """One from each source, round after round, asking none before its turn."""
    while True:
        unfinished = []
        for source in sources:
            if (item := next(source, None)) is not None:
                unfinished.append(source)
                yield item
        if not unfinished:
            return
        sources = unfinished
