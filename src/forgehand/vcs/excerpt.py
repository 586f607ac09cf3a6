"""What a patch alone tells of the files that it changes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal

from forgehand.failures import ForgehandError
from forgehand.vcs.change import FileChange
from forgehand.vcs.diff import kind_of
from forgehand.vcs.hunks import RawHunk
from forgehand.vcs.patchfile import FilePatch, Steps

_MAX_LINES = 20_000_000


@dataclass(slots=True)
class Excerpt:
    """One file through a series of patches. The lines that none of them shows stay unknown."""

    first: FilePatch
    last: FilePatch
    old: list[bytes | None] = field(default_factory=list)
    new: list[int | bytes] = field(default_factory=list)
    """An index into `old` for a line that stays, or a line that was added."""
    headings: dict[int, str] = field(default_factory=dict)
    modes: list[str] = field(default_factory=list)
    binary: bool = False

    def add(self, file: FilePatch) -> None:
        self.last = file
        self.modes += filter(None, (file.old_mode, file.new_mode))
        self.binary |= file.binary
        if file.opaque:
            self.old, self.new = [], []
            return
        result: list[int | bytes] = []
        at = 0
        for hunk in file.hunks:
            start = hunk.old_start - 1
            if start < at:
                raise self._misfit()
            self._reach(start + sum(line[:1] != b"+" for line in hunk.lines))
            result += self.new[at:start]
            at = start
            self.headings.setdefault(start + 1, hunk.heading)
            for line in hunk.lines:
                if line[:1] != b"-":
                    result.append(line[1:] if line[:1] == b"+" else self.new[at])
                if line[:1] != b"+":
                    self._learn(self.new[at], line[1:])
                    at += 1
        self.new = result + self.new[at:]

    def old_content(self) -> bytes:
        return b"".join(line or b"\n" for line in self.old)

    def new_content(self) -> bytes:
        return b"".join((self.old[line] or b"\n") if isinstance(line, int) else line for line in self.new)

    def file_change(self) -> FileChange:
        modes = self.modes or [""]
        status = self._status()
        kind = kind_of(modes[-1], binary=self.binary and not self.new)
        changed_mode = status not in ("added", "deleted") and modes[0] != modes[-1]
        return FileChange(
            path=self.last.path,
            old_path=self.first.old_path or self.last.path,
            status=status,
            kind=kind,
            hunks=tuple(hunk.numbered() for hunk in self._hunks()),
            mode_change=(modes[0], modes[-1]) if changed_mode else None,
        )

    def _status(self) -> Literal["added", "modified", "deleted", "renamed", "copied"]:
        if self.first.old_path is None:
            return "added"
        if self.last.new_path is None:
            return "deleted"
        if self.first.copied:
            return "copied"
        return "modified" if self.first.old_path == self.last.new_path else "renamed"

    def _reach(self, length: int) -> None:
        missing = length - len(self.new)
        self.new += range(len(self.old), len(self.old) + missing)
        self.old += [None] * missing

    def _learn(self, line: int | bytes, content: bytes) -> None:
        if isinstance(line, int) and self.old[line] is None:
            self.old[line] = content
        elif content != (self.old[line] if isinstance(line, int) else line):
            raise self._misfit()

    def _misfit(self) -> ForgehandError:
        return ForgehandError(
            "invalid_patch", f"The patch's hunks for {self.last.path} overlap, or are out of order."
        )

    def _hunks(self) -> Iterator[RawHunk]:
        for known, group in groupby(self._rows(), key=lambda row: row[2] is not None):
            if known:
                rows = list(group)
                lines = [line for _, _, line in rows if line]
                if any(line[:1] != b" " for line in lines):
                    old, new, _ = rows[0]
                    yield RawHunk(old, new, lines, self.headings.get(old, ""))

    def _rows(self) -> Iterator[tuple[int, int, bytes | None]]:
        """The whole file as one diff: the numbers on each side, and the marked line if it is known."""
        old = new = 0
        added: list[bytes] = []
        for line in (*self.new, len(self.old)):
            if isinstance(line, bytes):
                added.append(line)
                continue
            yield from ((gone + 1, new + 1, b"-" + (self.old[gone] or b"")) for gone in range(old, line))
            yield from ((line + 1, number, b"+" + text) for number, text in enumerate(added, new + 1))
            old, new, added = line + 1, new + len(added) + 1, []
            content = self.old[line] if line < len(self.old) else None
            yield old, new, None if content is None else b" " + content


def excerpts(steps: Steps) -> list[Excerpt]:
    _check_length(file for files in steps for file in files)
    found: list[Excerpt] = []
    by_path: dict[str, Excerpt] = {}
    for files in steps:
        earlier = [None if file.copied else by_path.pop(file.old_path or file.path, None) for file in files]
        for file, excerpt in zip(files, earlier, strict=True):
            by_path[file.path] = excerpt or Excerpt(file, file)
            by_path[file.path].add(file)
            if excerpt is None:
                found.append(by_path[file.path])
    return [excerpt for excerpt in found if excerpt.first.old_path or excerpt.last.new_path]


def _check_length(files: Iterable[FilePatch]) -> None:
    """The lines before a hunk take memory, however short the patch."""
    if sum(max((hunk.old_start for hunk in file.hunks), default=0) for file in files) > _MAX_LINES:
        raise ForgehandError("change_too_large", f"The patch's files have more than {_MAX_LINES:,} lines.")
