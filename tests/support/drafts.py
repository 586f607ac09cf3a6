"""A small change with two hunks, and comments on it."""

from forgehand.forges.records import InlineComment
from forgehand.vcs.change import Line

_LINES = [f"line {number}\n" for number in range(1, 41)]
BASE = {"app.py": "".join(_LINES)}
HEAD = {"app.py": "".join([*_LINES[:8], "new 9\n", "new 10\n", *_LINES[8:29], "new 32\n", *_LINES[30:]])}
"""Adds lines 9 and 10, so that old line 10 is now 12, and replaces old line 30 with line 32."""


def added(number: int) -> Line:
    return Line("+", None, number, "")


def on(first: Line, body: str, last: Line | None = None, suggestion: str | None = None, path="app.py"):
    return InlineComment(
        path, path, "old" if first.kind == "-" else "new", first, last or first, body, suggestion
    )
