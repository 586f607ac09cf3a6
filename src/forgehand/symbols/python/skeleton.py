"""Python source less the function bodies that do not matter, which are most of what a parser would read."""

import re
from bisect import bisect_left
from collections.abc import Sequence

_GAP = r"(?: *+(?:#.*+)?\n)*+"
_FUNCTION = re.compile(
    r"^(?P<indent> *+)(?:async )?def (?:.*\(\n(?:(?P=indent) .*+\n)*+(?P=indent)\).*|[^#\n]*):\n"
    rf"(?P<body>{_GAP}(?P<inner>(?P=indent) ++).*+\n(?:{_GAP}(?P=indent) .*+\n)*+)",
    re.MULTILINE,
)


def skeleton(text: str, lines: Sequence[int]) -> str:
    """Empty each function that holds none of these sorted lines. Every line keeps its number."""
    kept, copied, counted, line = [], 0, 0, 1
    for function in _FUNCTION.finditer(text):
        line += text.count("\n", counted, function.start())
        counted, body = function.start(), function["body"]
        nearest = bisect_left(lines, line - 1)
        is_wanted = nearest < len(lines) and lines[nearest] <= line + function[0].count("\n")
        # A string that runs on to the left of its function ends the match too soon.
        if not is_wanted and body.count('"""') % 2 == 0 and body.count("'''") % 2 == 0:
            kept += [
                text[copied : function.start("body")],
                "\n" * (body.count("\n") - 1),
                function["inner"],
                "pass\n",
            ]
            copied = function.end()
    return "".join([*kept, text[copied:]])


def lines_holding(text: str, parts: Sequence[str]) -> list[int]:
    return [number for number, line in enumerate(text.split("\n"), 1) if any(map(line.__contains__, parts))]
