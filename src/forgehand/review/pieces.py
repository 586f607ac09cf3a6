"""A piece is a file's diff with its evidence, or a part of one that is too large to be read at once."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Self

from forgehand.models.tokens import estimate_tokens
from forgehand.vcs.change import FileChange, Hunk, Line

_NEARBY_LINES = 60


@dataclass(frozen=True, slots=True)
class Passage:
    """Evidence: some lines of a file at the head."""

    path: str
    first_line: int
    lines: tuple[str, ...]
    reason: str

    @property
    def numbers(self) -> range:
        return range(self.first_line, self.first_line + len(self.lines))

    @property
    def text(self) -> str:
        body = (f"{number} {line}" for number, line in zip(self.numbers, self.lines, strict=True))
        return "\n".join([f"### {shown_path(self.path)} ({self.reason})", *body])


@dataclass(frozen=True, slots=True)
class Piece:
    file: FileChange
    evidence: tuple[Passage, ...]
    text: str
    tokens: int
    key: str = ""
    """Its name in the cache."""

    @classmethod
    def of(cls, file: FileChange, evidence: Iterable[Passage] = (), *, is_part: bool = False) -> Self:
        text = "\n".join(_diff_lines(file, is_part))
        return cls(file, tuple(evidence), text, estimate_tokens(text))

    def split(self, max_tokens: int) -> list[Self]:
        """Parts of at most about `max_tokens`: whole hunks where they fit, and nothing left out."""
        if self.tokens <= max_tokens:
            return [self]
        parts = (replace(self.file, hunks=hunks) for hunks in _pack(self.file.hunks, max_tokens))
        return [
            replace(self.of(part, self._evidence_for(part), is_part=True), key=self.key) for part in parts
        ]

    def _evidence_for(self, part: FileChange) -> Iterator[Passage]:
        numbers = [line.new for hunk in part.hunks for line in hunk.lines if line.new] or [0]
        first, last = numbers[0] - _NEARBY_LINES, numbers[-1] + _NEARBY_LINES
        for passage in self.evidence:
            if passage.path != part.path or (passage.first_line <= last and first < passage.numbers.stop):
                yield passage


def shown_path(path: str) -> str:
    """A name with a line break in it must not start a line of the prompt."""
    return path if path.isprintable() else json.dumps(path)


def _diff_lines(file: FileChange, is_part: bool) -> Iterator[str]:
    facts = [file.status if file.path == file.old_path else f"{file.status} from {shown_path(file.old_path)}"]
    facts += ["symbolic link"] * (file.kind == "symlink") + ["one part of its diff"] * is_part
    facts += ["mode {} to {}".format(*file.mode_change)] if file.mode_change else []
    yield f"### {shown_path(file.path)} ({', '.join(facts)})"
    for hunk in file.hunks:
        yield f"@@ {hunk.heading}".rstrip()
        yield from (f"{line.new or line.old} {line.kind}{line.text}" for line in hunk.lines)


def _pack(hunks: Sequence[Hunk], max_tokens: int) -> Iterator[tuple[Hunk, ...]]:
    taken: list[tuple[int, Line]] = []
    size = 0
    for index, hunk in enumerate(hunks):
        lines = [(line, estimate_tokens(line.text) + 2) for line in _wrapped(hunk.lines, max_tokens)]
        ahead = sum(tokens for _, tokens in lines)
        for line, tokens in lines:
            if taken and size + max(ahead, tokens) > max_tokens:
                yield _regrouped(hunks, taken)
                taken, size = [], 0
            taken.append((index, line))
            size, ahead = size + tokens, 0
    yield _regrouped(hunks, taken)


def _wrapped(lines: Iterable[Line], width: int) -> Iterator[Line]:
    for line in lines:
        for start in range(0, len(line.text) or 1, width):
            yield line._replace(text=line.text[start : start + width])


def _regrouped(hunks: Sequence[Hunk], taken: list[tuple[int, Line]]) -> tuple[Hunk, ...]:
    runs = groupby(taken, key=lambda item: item[0])
    return tuple(Hunk(tuple(line for _, line in run), hunks[index].heading) for index, run in runs)
