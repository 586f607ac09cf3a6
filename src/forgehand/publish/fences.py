"""Find Markdown's code blocks, and write them so that every forge reads them as code."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_BULLET = r"(?:[-*+]|\d{1,9}[.)])"
_OPENING = re.compile(
    rf"(?P<quote>(?: {{0,3}}> ?){{0,5}}+)(?P<lead>[ \t]{{0,24}}+(?:{_BULLET} )?)"
    r"(?P<fence>`{3,}+(?!.*`)|~{3,}+)(?P<info>.*)"
)
_LIST_ITEM = re.compile(rf" {{0,3}}{_BULLET}(?:\s|$)")
_INDENTED = re.compile(r" {4}| {0,3}\t")
# Forges apply these, or draw them as pictures.
_ACTIVE_LANGUAGE = re.compile(
    r"suggestion|math$|mermaid|(?:c4)?plantuml|graphviz|vega|(?:geo|topo)json|stl|glql", re.IGNORECASE
)


class Code(NamedTuple):
    lines: Sequence[str]
    language: str = ""
    quote: str = ""
    lead: str = ""
    """The indentation or list marker before the opening fence."""
    missing_fence: str = ""
    """The line that would close the block, if the text ends without one."""


def split(lines: Sequence[str]) -> Iterator[str | Code]:
    """Lines of prose and blocks of code, in order."""
    position, in_list = 0, False
    while position < len(lines):
        line = lines[position]
        after_blank = position == 0 or not lines[position - 1].strip()
        if line.strip() and not line.startswith(("  ", "\t")):
            in_list = bool(_LIST_ITEM.match(line)) or (in_list and not after_blank)
        if opening := _OPENING.match(line):
            code, position = _fenced(opening, lines, position + 1)
            yield code
        elif after_blank and not in_list and line.strip() and _INDENTED.match(line):
            code, position = _indented(lines, position)
            yield code
        else:
            yield line
            position += 1


def write(code: Code) -> list[str]:
    fence = "`" * max(3, longest_backticks("\n".join(code.lines)) + 1)
    # GitLab takes a line that starts with a slash for a command. An indented fence shows the same text.
    lead = code.lead or (" " if any(re.match(r"/\w", line) for line in code.lines) else "")
    margin = code.quote + " " * len(lead)
    # Without a blank line, a deep or numbered opening could pass for more of the paragraph above.
    blank = [code.quote.rstrip()] if len(lead) > 3 or lead.strip() else []
    return [
        *blank,
        f"{code.quote}{lead}{fence}{code.language}",
        *(margin + line for line in [*code.lines, fence]),
    ]


def language_of(info: str) -> str:
    word = re.match(r"\s*([\w+#.-]{1,30})(?![\w+#.-])", info)
    return word[1] if word and not _ACTIVE_LANGUAGE.match(word[1]) else ""


def longest_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def _fenced(opening: re.Match[str], lines: Sequence[str], start: int) -> tuple[Code, int]:
    depth, lead, fence = opening["quote"].count(">"), opening["lead"].expandtabs(4), opening["fence"]
    margin = re.compile(
        rf"(?: {{0,3}}> ?){{{depth}}}(?: {{1,{len(lead)}}}|\t)?" if lead else rf"(?: {{0,3}}> ?){{{depth}}}"
    )
    body: list[str] = []
    code = Code(body, language_of(opening["info"]), "> " * depth, lead)
    for position in range(start, len(lines)):
        if not (found := margin.match(lines[position])):
            return code, position
        line = lines[position][found.end() :]
        if line.lstrip(" ").startswith(fence) and not line.strip().strip(fence[0]) and line[:4] != "    ":
            return code, position + 1
        body.append(line)
    return code._replace(missing_fence=code.quote + " " * len(lead) + fence), len(lines)


def _indented(lines: Sequence[str], start: int) -> tuple[Code, int]:
    end = start
    for position in range(start, len(lines)):
        if lines[position].strip():
            if not _INDENTED.match(lines[position]):
                break
            end = position + 1
    return Code([_INDENTED.sub("", line, count=1) for line in lines[start:end]]), end
