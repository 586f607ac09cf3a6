"""Private keys in PEM, OpenSSH and PGP armour, whether bare or written into string literals."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from forgehand.secrets.randomness import looks_random

_BEGIN = re.compile(r"---- ?BEGIN ([A-Z0-9 ]{1,40}?) ?----+")
_NEXT = re.compile(
    r"""(?: \\++[nrt] | &\#x?\w{1,2}; | [^A-Za-z0-9+/=] | [+/]++(?![A-Za-z0-9+/=])  # line ends, punctuation
          | \b(?:[br]|append|WriteString)(?=["'(]) )*+
        (?: (?:Proc-Type|DEK-Info|Version|Comment):(?:(?!----)[^\n\\])*+
          | (?P<body>[A-Za-z0-9+/=]++(?:\\/[A-Za-z0-9+/=]*+)*+) )""",
    re.VERBOSE,
)
_LONG_WORD = re.compile(r"[A-Za-z0-9+/]{16,}")


class Block(NamedTuple):
    is_private: bool
    body: list[tuple[int, int]]
    """Where each line of base64 starts and ends."""


def blocks(text: str) -> Iterator[Block]:
    """Every armoured block with a body. Code that merely names the header has none."""
    for header in _BEGIN.finditer(text):
        body: list[tuple[int, int]] = []
        position = header.end()
        while (step := _NEXT.match(text, position)) and step["body"] not in ("END", "BEGIN"):
            position = step.end()
            if not step["body"]:
                continue
            is_full_line = len(step["body"]) >= 32
            if not is_full_line and not _is_last_line(text, position):
                break
            body.append(step.span("body"))
        if body and body[0][1] - body[0][0] >= 32:
            yield Block("PRIVATE KEY" in header[1], body)


def may_be_inside_block(line: str) -> bool:
    """Whether only the rest of its file can tell if this line is part of a key."""
    return "PRIVATE KEY" in line or any(
        not word.islower() and looks_random(word) for word in _LONG_WORD.findall(line)
    )


def _is_last_line(text: str, position: int) -> bool:
    step = _NEXT.match(text, position)
    # PGP puts a checksum such as `=nJ3k` between the last line and the footer.
    return bool(step and step["body"] and (step["body"] == "END" or step["body"].startswith("=")))
