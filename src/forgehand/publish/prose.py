"""Escape the Markdown between code blocks.

Entities are used where a backslash would do, because a bare URL swallows a backslash that follows it.
"""

import html
import re
from collections.abc import Callable, Iterator, Sequence

from forgehand.publish.fences import longest_backticks
from forgehand.publish.invisible import strip_invisible

_URL_PART = r"[^\s<>()\[\]`\\|\"]"
_TOKEN = re.compile(
    rf"""(?P<mention>(?:\\|(?<![A-Za-z0-9]))@(?:(?:[./@-]{{0,3}}+\w++)++|(?=\S)))
    | \\(?P<escaped>[!-/:-@\[-`{{-~]|$)
    | \]\((?P<target>(?:{_URL_PART}|\({_URL_PART}*+\))++)(?P<title>[ ]"[^"\n]{{0,200}}")?\)
    | <(?P<autolink>https?://{_URL_PART}++)>
    | (?P<url>https?://{_URL_PART}++)
    | (?P<entity>&\#?\w{{1,32}};)
    | (?P<active><(?!=?[ ]) | [`$] | !(?=\[) | (?<=\])[(:] | \[(?=\s*+\]\(|\^) | ~(?=~~))""",
    re.VERBOSE,
)
_SAFE_TARGET = re.compile(r"https?://|mailto:|[^:&]*$", re.IGNORECASE)
_URL_AT_END = re.compile(r"://|www\.|mailto:|xmpp:", re.IGNORECASE)
_ENTITY = re.compile(r"&#?\w{1,32};")
_BRACKET = r"(?:\[|&(?:#0*91|#x0*5b|lsqb|lbrack);)"
# Gitea makes an image of `[[name.png]]`, however the brackets are escaped.
_WIKI_LINK = re.compile(f"{_BRACKET}(?={_BRACKET})", re.IGNORECASE)
_TABLE_RULE = re.compile(r"[\s>]*+(?=[^-]*+-)(?=[^|:]*+[|:])[\s|:-]++")
# A GitLab quick action, and the opening of its multi-line quote.
_LINE_COMMAND = re.compile(r"^(\s*+)(/|>(?=>>+\s*$))")


def entity(character: str) -> str:
    return {"<": "&lt;", "&": "&amp;"}.get(character) or f"&#{ord(character)};"


def inert_lines(lines: Sequence[str]) -> Iterator[str]:
    columns = 0
    for number, line in enumerate(lines):
        following = lines[number + 1] if number + 1 < len(lines) else ""
        if not line.strip(" \t"):
            columns = 0
        elif _TABLE_RULE.fullmatch(following):
            found = len(re.findall("-+", following))
            columns = min(columns or found, found)
        inert = _without_excess_cells(_inert(line, span_in_cell), columns) if columns else _inert(line, span)
        yield _LINE_COMMAND.sub(r"\1\\\2", inert)


def inert_cell(line: str) -> str:
    return _LINE_COMMAND.sub(r"\1\\\2", _inert(line, span_in_cell).replace("|", entity("|")))


def span(text: str) -> str:
    if not text:
        return ""
    ticks = "`" * (longest_backticks(text) + 1)
    pad = " " if "`" in (text[0], text[-1]) or (text[0] == text[-1] == " " and text.strip(" ")) else ""
    return f"{ticks}{pad}{text}{pad}{ticks}"


def span_in_cell(text: str) -> str:
    """A pipe would end a table cell, and with it the span, so it is written between two spans."""
    return entity("|").join(map(span, text.split("|")))


def without_spans(text: str) -> str:
    return "\n".join(part for line in text.split("\n") for part, is_code in _parts(line) if not is_code)


def whole_part(cut_line: str) -> str:
    """What is left of a line without the code span, tag or entity that a cut went through."""
    line, position = cut_line.rstrip("`"), 0
    for start, end in _spans(line):
        if "`" in line[position:start]:
            break
        position = end
    return line[:position] + re.split(r"`|~~~|<(?![^<>]*+>)|&#?\w*+$|\\$", line[position:], maxsplit=1)[0]


def _spans(line: str) -> Iterator[tuple[int, int]]:
    """Each run of backticks pairs with the next one of the same length."""
    runs = [run.span() for run in re.finditer("`+", line)]
    closing: dict[int, int] = {}
    ends = []
    for start, end in reversed(runs):
        ends.append(closing.get(end - start))
        closing[end - start] = end
    position = 0
    for (start, _), span_end in zip(runs, reversed(ends), strict=True):
        if start < position or span_end is None:
            continue
        before = line[position:start]
        if (len(before) - len(before.rstrip("\\"))) % 2 == 0:
            yield start, span_end
            position = span_end


def _parts(line: str) -> Iterator[tuple[str, bool]]:
    """Text and the content of code spans, each with whether it is code."""
    position = 0
    for start, end in _spans(line):
        yield line[position:start], False
        code = line[start:end].strip("`")
        yield code[1:-1] if code[0] == code[-1] == " " and code.strip(" ") else code, True
        position = end
    yield line[position:], False


def _inert(line: str, write_span: Callable[[str], str]) -> str:
    written: list[str] = []
    in_url = after_code = False
    for part, is_code in _parts(line):
        for text, as_code in [(part, True)] if is_code else _escaped(part):
            if as_code:
                # A bare URL or another span would take the opening backtick for its own.
                written.append(" " * (in_url or after_code) + write_span(text))
                in_url, after_code = False, True
            elif text:
                written.append(_WIKI_LINK.sub(r"\g<0> ", text))
                last_word = re.split(r"[ \t]", text)[-1]
                in_url, after_code = bool(_URL_AT_END.search(last_word)), False
    return "".join(written)


def _escaped(text: str) -> Iterator[tuple[str, bool]]:
    """Escaped text, and between it the mentions, which are harmless only as code."""
    written: list[str] = []
    position = 0
    for token in _TOKEN.finditer(text):
        written.append(text[position : token.start()])
        position = token.end()
        if token["mention"]:
            yield "".join(written), False
            yield token["mention"].lstrip("\\"), True
            written = []
        else:
            written.append(_defused(token))
    yield "".join(written) + text[position:], False


def _defused(token: re.Match[str]) -> str:
    if token["target"]:
        opening = "](" if _SAFE_TARGET.match(token["target"]) else "]" + entity("(")
        # A title shows only under the pointer, so it moves out beside the link.
        title = "".join(span(text) if is_code else text for text, is_code in _escaped(token["title"] or ""))
        return f"{opening}{_inert_url(token['target'])}){title}"
    if token["url"] or token["autolink"]:
        return _inert_url(token[0])
    if token["entity"]:
        return _inert_entity(token)
    if token["active"]:
        return entity(token[0])
    return entity(token["escaped"] or "\\") if token["escaped"] in "<`$![]&~\\" else token[0]


def _inert_url(url: str) -> str:
    url = _ENTITY.sub(_inert_entity, url).replace("$", "%24").replace("!", "%21")
    return (
        url
        if url.startswith("mailto:") and re.fullmatch(r"[\w:.+-]*[a-z0-9]@[\w.-]+", url)
        else url.replace("@", "%40")
    )


def _inert_entity(found: re.Match[str]) -> str:
    character = html.unescape(found[0])
    is_harmless = character not in "@\n\r" and strip_invisible(character) == character
    return found[0] if is_harmless else "&amp;" + found[0][1:]


def _without_excess_cells(row: str, columns: int) -> str:
    """A table hides the cells beyond its last column, so they join that one."""
    cells = re.split(r"(?<!\\)\|", row)
    kept = columns + (not cells[0].strip(" >"))
    if not "".join(cells[kept:]).strip():
        return row
    return "|".join(cells[:kept]) + "".join(entity("|") + cell for cell in cells[kept:])
