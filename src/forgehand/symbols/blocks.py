"""Where code starts and ends, going by indentation.

Evidence takes a few lines from each of many files. Parsing those files whole would double a review's work.
"""

import re
from collections.abc import Sequence

from forgehand.symbols.languages import Family, is_comment

_HOLDS_MEMBERS = re.compile(
    r"\s*(?:[\w@()]+ )*?(?:class|struct|union|enum|interface|record|trait|impl|namespace|module|mod|type|extern)\b"
    r"|(?:const|var) \(|\s*(?:public|protected|private):"
)
_NAMES_ITS_KIND = re.compile(r"[\s#]*(?:[\w()]+ )*?(?:def|fn|func|function|class|interface|trait|define) ")
_CONTINUES_HEADER = re.compile(r"\s*(?:[{)\]]|where\b|\}.*[{(]$|(?:rescue|ensure)\b)")
_FARTHEST_PARENT = 5000


def is_local(lines: Sequence[str], number: int, family: Family | None) -> bool:
    """Whether a line that looks like a declaration is only a variable or an argument in some function."""
    depth = _indentation(lines[number - 1])
    if not depth or _NAMES_ITS_KIND.match(lines[number - 1]):
        return False
    header: list[str] = []
    for line in reversed(lines[max(number - _FARTHEST_PARENT, 0) : number - 1]):
        if _indentation(line) < depth and _is_code(line, family):
            header.append(line)
            if line.strip() != "{" and not line.lstrip().startswith(")"):
                break
    return not any(_HOLDS_MEMBERS.match(line[:200]) for line in header)


def block_end(lines: Sequence[str], number: int, most: int, family: Family | None) -> int:
    """The last line of what a line opens, or the `most`th after it."""
    depth, last = _indentation(lines[number - 1]), number
    for following, line in enumerate(lines[number : number + most], number + 1):
        if _indentation(line) > depth or _CONTINUES_HEADER.match(line):
            last = following
        elif _is_code(line, family):
            break
    return last


def preamble_start(lines: Sequence[str], number: int, most: int, family: Family | None) -> int:
    """The first line of the comment and decorators above a line."""
    first = number
    while first > max(1, number - most) and (
        is_comment(lines[first - 2], family) or lines[first - 2].lstrip().startswith(("@", "#["))
    ):
        first -= 1
    return first


def _indentation(line: str) -> int:
    return len(line) - len(stripped) if (stripped := line.lstrip()) else 0


def _is_code(line: str, family: Family | None) -> bool:
    """False too for preprocessor lines and labels, which ignore the indentation around them."""
    return (
        bool(line.strip())
        and not is_comment(line, family)
        and not re.match(r"#|(?!else|try|finally|except)\w+:$", line)
    )
