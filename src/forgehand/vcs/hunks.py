"""The hunks of a unified diff."""

import re
from dataclasses import dataclass
from typing import Self

from forgehand.vcs.change import Hunk, Line

_HEADER = re.compile(rb"@@ -(\d{1,10})(?:,(\d{1,10}))? \+(\d{1,10})(?:,(\d{1,10}))? @@ ?(.*)")
_OLD_AND_NEW = {b" ": (1, 1), b"-": (1, 0), b"+": (0, 1)}


@dataclass(frozen=True, slots=True)
class RawHunk:
    old_start: int
    new_start: int
    """The number of the first line on that side, or of the next one if the hunk has none there."""
    lines: list[bytes]
    """Each with its mark and, unless the file ends without one, its line end."""
    heading: str = ""

    def reversed(self) -> Self:
        marks = {b"+": b"-", b"-": b"+", b" ": b" "}
        return type(self)(self.new_start, self.old_start, [marks[line[:1]] + line[1:] for line in self.lines])

    def numbered(self) -> Hunk:
        old, new = self.old_start, self.new_start
        lines = []
        for raw in self.lines:
            mark = raw[:1]
            text = raw[1:].decode(errors="replace").removesuffix("\n").removesuffix("\r")
            if (old if mark == b"-" else new) == 1:
                text = text.removeprefix("\ufeff")
            if mark == b"+":
                lines.append(Line("+", None, new, text))
            elif mark == b"-":
                lines.append(Line("-", old, None, text))
            else:
                lines.append(Line(" ", old, new, text))
            old += mark != b"+"
            new += mark != b"-"
        return Hunk(tuple(lines), self.heading)


def read_hunks(lines: list[bytes], at: int) -> tuple[list[RawHunk], int]:
    """The hunks that start at this index, and the index after them. ValueError if one is damaged."""
    hunks = []
    while at < len(lines) and lines[at].startswith(b"@@ "):
        hunk, at = _read_hunk(lines, at)
        hunks.append(hunk)
    return hunks, at


def _read_hunk(lines: list[bytes], start: int) -> tuple[RawHunk, int]:
    if not (header := _HEADER.match(lines[start])):
        raise ValueError(f"line {start + 1} is not a valid hunk header")
    old, old_left, new, new_left = (int(number) for number in header.groups(b"1")[:4])
    heading = header[5].decode(errors="replace").strip()
    hunk = RawHunk(max(1, old + (not old_left)), max(1, new + (not new_left)), [], heading)
    at = start + 1
    while at < len(lines) and (old_left or new_left or lines[at].startswith(b"\\")):
        # Editors and mailers strip the space that marks an empty line of context.
        line = b" " + lines[at] if lines[at] in (b"\n", b"\r\n") else lines[at]
        if line.startswith(b"\\") and hunk.lines:
            hunk.lines[-1] = hunk.lines[-1].removesuffix(b"\n")
        elif (uses := _OLD_AND_NEW.get(line[:1])) and uses[0] <= old_left and uses[1] <= new_left:
            old_left, new_left = old_left - uses[0], new_left - uses[1]
            hunk.lines.append(line)
        else:
            break
        at += 1
    if old_left or new_left or not hunk.lines:
        raise ValueError(f"the hunk at line {start + 1} is cut short, or its header's counts are wrong")
    return hunk, at
