"""HTML from what a model or a user wrote. Nothing else in the dashboard makes `Markup`."""

import re
from functools import lru_cache
from pathlib import PurePosixPath

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import TextLexer, get_lexer_for_filename
from pygments.util import ClassNotFound

from forgehand.publish.invisible import spell_invisible

# Some lexers are far worse than linear on long lines.
_LONGEST_HIGHLIGHTED_LINE = 400
_LONGEST_HIGHLIGHTED = 100_000
_SPANS = HtmlFormatter(nowrap=True, classprefix="t-")


def is_web(address: str | None) -> bool:
    return re.fullmatch(r"(?i)https?://\S+", address or "") is not None


def visible(value: object) -> object:
    """Direction marks and the like could make a page say what its data does not."""
    return spell_invisible(value.replace("\r\n", "\n")) if type(value) is str else value


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return is_web(url)


def _fit_the_page(state: StateCore) -> None:
    for token in state.tokens:
        token.attrs.pop("style", None)  # A table's alignment, which the page's policy forbids.
        if token.type.startswith("heading_"):
            token.tag = "h4"
        for child in token.children or ():
            if child.type == "text":  # An entity can spell an invisible character.
                child.content = spell_invisible(child.content)
            elif child.type == "link_open":
                child.attrs |= {"rel": "noreferrer nofollow", "title": child.attrs["href"]}


_MARKDOWN = _Markdown("js-default").disable("image")
_MARKDOWN.core.ruler.push("fit_the_page", _fit_the_page)
_CODE_SPANS = MarkdownIt("zero").enable("backticks")


def prose(markdown: str) -> Markup:
    return Markup(_MARKDOWN.render(str(visible(markdown))))


def inline(message: str) -> Markup:
    """Only backticks count, since messages quote names such as __init__.py."""
    return Markup(_CODE_SPANS.renderInline(str(visible(message))))


def highlighted(path: str, code: str) -> list[Markup]:
    """One item for each line."""
    code = str(visible(code)).removesuffix("\n")
    lines = code.split("\n")
    if len(code) > _LONGEST_HIGHLIGHTED or max(map(len, lines)) > _LONGEST_HIGHLIGHTED_LINE:
        return [escape(line) for line in lines]
    name = PurePosixPath(path)
    spans = highlight(f"{code}\n", _lexer(f"file{name.suffix}" if name.suffix else name.name), _SPANS)
    return [Markup(line) for line in spans.removesuffix("\n").split("\n")]


@lru_cache(256)
def _lexer(name: str) -> Lexer:
    try:
        lexer: Lexer = get_lexer_for_filename(name, stripnl=False)
    except ClassNotFound:
        lexer = TextLexer(stripnl=False)
    return lexer
