"""Which lines of a change carry meaning."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

from forgehand.lab.history.cases import Span
from forgehand.symbols.languages import family_of, is_test
from forgehand.vcs.change import FileChange, Hunk, Line

_NOT_CODE = re.compile(
    r"(?:^|/)(?:docs?|changelog|vendor|third_party|node_modules|\.[^/]+)/|(?:^|/)(?:[^./]+|\.[^/]+)$"
    r"|\.(?:md|mdx|rst|txt|adoc|[1-9]|json|ya?ml|toml|xml|lock|sum|mod|snap|svg|po|csv|min\.js)$",
    re.IGNORECASE,
)
_COMMENT = re.compile(r"//|/\*|\*(?:\s|/|$)|--\s|<!--")
_NAME = re.compile(r"\b(?=\w*[A-Za-z]_|\w*[a-z][A-Z0-9])\w{5,}")
"""Of several words, which a keyword never is."""


class Edit(NamedTuple):
    span: Span
    names: frozenset[str]


def source_files(files: Iterable[FileChange]) -> list[FileChange]:
    """Without tests, prose, data and other people's code."""
    return [f for f in files if f.hunks and not is_test(f.path) and not _NOT_CODE.search(f.path)]


def code_of(path: str, text: str) -> str:
    """A line without its white space, or nothing for a comment."""
    text = text.strip()
    # `#` starts a directive or an attribute in the C family, Rust and JavaScript.
    hashed = text.startswith("#") and family_of(path) in (None, "python", "ruby")
    return "" if hashed or _COMMENT.match(text) else "".join(re.sub(r"\s(?://|#\s|/\*).*", "", text).split())


def fixed_lines(files: Sequence[FileChange], *, neighbours: bool) -> dict[str, list[int]]:
    """By old path, the lines that a fix rewrote or removed, and not merely moved or reformatted.

    With `neighbours`, code that it only added counts as a fix to the lines on either side.
    """
    added, removed = _codes(files, "+"), _codes(files, "-")
    fixed = {}
    for file in files:
        lines: list[Line] = []
        for before, edit, after in (edit for hunk in file.hunks for edit in _edits(hunk)):
            codes = [(line, code) for line in edit if (code := code_of(file.path, line.text))]
            gone = [line for line, code in codes if line.kind == "-" and code not in added]
            is_new = any(line.kind == "+" and code not in removed for line, code in codes)
            lines += gone or ([*before, *after] if is_new and neighbours else [])
        if numbers := sorted({line.old for line in lines if line.old}):
            fixed[file.old_path] = numbers
    return fixed


def only_moved(files: Sequence[FileChange], places: Sequence[Span]) -> bool:
    """Whether a change also removed every line that it added in these places."""
    removed = _codes(files, "-")
    return all(
        code_of(file.path, line.text) in removed
        for file in files
        for line in file.lines("+")
        if any(
            place.path == file.path and place.line <= (line.new or 0) <= place.end_line for place in places
        )
    )


def edits_of(files: Iterable[FileChange]) -> Iterator[Edit]:
    """Where a change edited code, at its head. A removal is at the lines on either side."""
    for file in files:
        for hunk in file.hunks:
            for before, edit, after in _edits(hunk):
                code = " ".join(line.text for line in edit if code_of(file.path, line.text))
                added = [line.new for line in edit if line.new]
                if code and (numbers := added or [line.new for line in (*before, *after) if line.new]):
                    span = Span(path=file.path, line=numbers[0], end_line=numbers[-1])
                    yield Edit(span, frozenset(_NAME.findall(code)))


def added_code(file: FileChange) -> Iterator[list[str]]:
    """Each run of added lines, as `code_of` gives them."""
    for _, edit, _ in (edit for hunk in file.hunks for edit in _edits(hunk)):
        yield [code for line in edit if line.kind == "+" and (code := code_of(file.path, line.text))]


def _codes(files: Iterable[FileChange], kind: Literal["+", "-"]) -> set[str]:
    return {code_of(file.path, line.text) for file in files for line in file.lines(kind)}


def _edits(hunk: Hunk) -> Iterator[tuple[list[Line], list[Line], list[Line]]]:
    """Each run of changed lines, between the unchanged line before it and the one after it."""
    runs = [[], *(list(run) for _, run in groupby(hunk.lines, key=lambda line: line.kind == " ")), []]
    for before, run, after in zip(runs, runs[1:], runs[2:], strict=False):
        if run[0].kind != " ":
            yield before[-1:], run, after[:1]
