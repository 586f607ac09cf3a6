"""Texts that no one writes, and that would make a grammar crash the process or take gigabytes."""

import re
from itertools import accumulate

from forgehand.symbols.languages import Family

_DEEPEST = 300
_NOT_BRACKETS = bytes(set(range(256)) - set(b"([{}])"))
_NOT_MARKS = bytes(set(range(256)) - set(b"<>;,{}"))
_DEPTH_STEPS = bytes.maketrans(b"([{}])", b"\x01\x01\x01\xff\xff\xff")


def is_hazardous(family: Family, source: bytes) -> bool:
    steps = memoryview(source.translate(_DEPTH_STEPS, _NOT_BRACKETS)).cast("b")
    if max(accumulate(steps), default=0) > _DEEPEST:
        return True
    # These two scanners keep open indents and heredocs in 1 KB, and write past its end.
    if family == "python":
        return len(set(re.findall(rb"\n(?:[ \t\f\r]++|\\\r?\n)*+", source))) > _DEEPEST
    if family == "ruby":
        openers = (
            re.findall(rb"""<<[-~]?(?:\w+|(?:'[^']*|"[^"]*|`[^`]*))""", line)
            for line in source.split(b"\n")
            if b"<<" in line
        )
        return any(len(b"  ".join(words)) > _DEEPEST for words in openers)
    # An angle bracket may compare or enclose type arguments. The parser keeps both readings until the
    # expression ends, in memory that grows with the square of their number.
    marks = source.translate(None, _NOT_MARKS)
    if family in ("java", "c") and b"<" * _DEEPEST in marks.replace(b">", b"<"):
        return True
    return b"<" * _DEEPEST in marks.translate(None, b",{}")
