"""Find the words addressed to forgehand in a comment."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

MAX_SEARCHED = 65_536
"""GitHub's limit on a comment. Gitea has none, and anyone can write one."""

_MARK = "\ue000"
_GITLAB_QUOTE_FENCE = re.compile(r"^>>>(?=[ \t]*\r?$)", re.MULTILINE)
_MARK_OR_HTML = re.compile(
    rf"{_MARK}(?P<offset>\d+){_MARK}|<!--.*?(?:-->|\Z)|<(?P<closing>/?)(?P<tag>[a-z]++)[^<>]*+>",
    re.IGNORECASE | re.DOTALL,
)
_QUOTING_TAGS = {"blockquote", "code", "pre"}
_FIRST_WORD = re.compile(r"[\w-]++(?![/']|\.\w)")
_PLAIN_REVIEW = re.compile(
    r"(?:(?:please|pls|kindly|(?:can|could|would|will) you),?\s+){0,3}(?:re-?)?review(?![\w-])([^.!?\n]*)",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Command:
    keyword: str | None
    steering: str
    """All that follows the phrase and the keyword, as it was written."""
    bare: bool = False
    """The comment is the phrase and no other word."""


def find_command(text: str, phrase: str, keywords: Iterable[str]) -> Command | None:
    """The first use of the phrase as a word of its own, outside quotes, code and HTML comments."""
    word = re.compile(rf"(?<![^\s\ufeff(*]){re.escape(phrase)}(?![\w/-]|\.\w)", re.IGNORECASE)
    start = _first_in_prose(text[:MAX_SEARCHED], word)
    if start is None:
        return None
    rest = _trim(text[start + len(phrase) :])
    first = _FIRST_WORD.match(rest)
    for keyword in keywords:
        if first and first[0].casefold() == keyword.casefold():
            return Command(keyword, _trim(rest[first.end() :]))
    return Command(None, rest, bare=not re.search(r"\w", text[:start] + rest))


def plainly_asks_for_review(words: str) -> bool:
    """True for "Please review the migration", but not for "Please review it and fix what you find"."""
    sentence = _PLAIN_REVIEW.match(words)
    return sentence is not None and not {"and", "then"} & set(sentence[1].lower().split())


def _trim(text: str) -> str:
    """Drop the punctuation that ends the word before, but not the dot of `.env` or a list's bullet."""
    return text.lstrip("*,:;.!").strip()


def _first_in_prose(text: str, word: re.Pattern[str]) -> int | None:
    if word.match(text):
        return 0
    if not word.search(text):
        return None
    # The parser keeps no positions within a paragraph, so each candidate carries its own through it.
    marked = word.sub(lambda match: f"{_MARK}{match.start()}{_MARK}", text.replace(_MARK, "?"))
    depth = 0
    for match in _MARK_OR_HTML.finditer("\n".join(_prose(marked))):
        if match["offset"] and not depth:
            return int(match["offset"])
        if match["tag"] and match["tag"].lower() in _QUOTING_TAGS:
            depth = max(0, depth - 1) if match["closing"] else depth + 1
    return None


def _prose(markdown: str) -> Iterator[str]:
    """The text and raw HTML that lie outside Markdown's own quotes and code."""
    quotes = 0
    for token in _parser().parse(_GITLAB_QUOTE_FENCE.sub("~~~", markdown.removeprefix("\ufeff"))):
        if token.tag == "blockquote":
            quotes += token.nesting
        elif not quotes and token.type == "html_block":
            yield token.content
        elif not quotes:
            yield "".join(child.content for child in token.children or () if child.type == "text")


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Only the rules that can hide a word. Those for links and inline HTML take quadratic time.
    blocks = ["blockquote", "code", "fence", "heading", "hr", "html_block", "lheading", "list"]
    return MarkdownIt("zero", {"html": True}).enable([*blocks, "backticks", "escape"])
