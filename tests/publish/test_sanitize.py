import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from forgehand.publish.sanitize import (
    code_block,
    code_span,
    inert_line,
    inert_markdown,
    inert_terminal,
    shorten,
)

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PARSER.validateLink = lambda url: True
PIECES = [
    *[
        "`",
        "`",
        "``",
        "```",
        "````",
        "~~~",
        "\n",
        "\n",
        "\n",
        "\n\n",
        "\r",
        " ",
        "  ",
        "    ",
        "\t",
        "\\",
        "|",
    ],
    *[
        "> ",
        ">",
        "- ",
        "1. ",
        "2) ",
        "# ",
        "*",
        "_",
        "---",
        "\n-|-\n",
        "\n|-|\n",
        "[",
        "]",
        "(",
        ")",
        "](",
        "]:",
    ],
    *[
        "@",
        "@team",
        "&#64;",
        "&commat;",
        "&",
        "#64;",
        "&#x200b;",
        "\u200b",
        "\u202e",
        "\xa0",
        "a",
        "!",
        '"',
        "$",
    ],
    *["<", "<img src=x>", "<!--", "-->", "<!-- forgehand:x -->", "/merge", "suggestion", "javascript:x"],
    *["https://a.org/", "<https://a.org>", "![a](https://a.org/b.png)", "[a]: /b", "[a](b)", "`@a <b>`"],
]
hostile = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)
seeded = settings(derandomize=True, deadline=None, max_examples=300)


def tokens(markdown, env=None):
    return [token for block in PARSER.parse(markdown, env) for token in (block, *(block.children or ()))]


def code_in(markdown):
    return [
        token.content for token in tokens(markdown) if token.type in ("fence", "code_block", "code_inline")
    ]


def assert_inert(markdown):
    env = {}
    parsed = tokens(f"{markdown}\n\n# End", env)
    assert (parsed[-4].type, parsed[-2].content) == ("heading_open", "End")
    assert not env.get("references")
    assert not re.search(r"(?im)<!--\s*forgehand|^/\w|[\r\u200b\u202e]", markdown)
    for token in parsed:
        assert token.type not in ("image", "html_inline", "html_block")
        assert not token.info.startswith("suggestion")
        if token.type == "link_open":
            assert not token.attrs["href"].startswith("javascript:")
            assert "title" not in token.attrs
        if token.type == "text":
            assert not re.search(r"(?<![A-Za-z0-9])@\w|[\u200b\u202e]", token.content)


@seeded
@given(hostile)
def test_any_text_becomes_inert(text):
    assert_inert(inert_markdown(text))


@seeded
@given(hostile)
def test_a_line_stays_in_its_place(text):
    line = inert_line(f"{text}.")
    assert_inert(f"- {line}\n\n| a | b |\n|-|-|\n| {line} | last |")
    assert [token.type for token in PARSER.parse(line)] == ["paragraph_open", "inline", "paragraph_close"]
    assert "<td>last</td>" in PARSER.render(f"| a | b |\n|-|-|\n| {line} | last |")


@seeded
@given(hostile)
def test_verbatim_text_cannot_leave_its_code(text):
    assert_inert(f"x {code_span(text)}\n\n{code_block(text, text)}\n\n| a |\n|-|\n| {code_span(text)} |")


@seeded
@given(hostile, st.integers(0, 150))
def test_shortened_text_fits_and_stays_inert(text, limit):
    short = shorten(inert_markdown(text), limit)
    assert len(short) <= limit
    assert_inert(short)


@pytest.mark.parametrize(
    "markdown",
    [
        "# Title\n\nSome **bold**, _slanted_ and ~~struck~~ words: a < b && c > d, a[0], me@example.com &copy;",
        "Use `@decorator`, `List<T>`, `a | b`, `$x` and ``a`b``.",
        "[docs](https://example.com/a_(b)?c=1&d=2#e), [here](docs/a.md) and <https://example.com>",
        "- [ ] one\n  - two\n\n1. three\n   ```py\n   @cache\n   x: List<T>\n   ```\n2. four",
        "> Quoted\n> ```html\n> <img src=x>\n> ```",
        "| a | b |\n|---|:-:|\n| `x` | 2 \\| 3 |",
        "````md\n```py\nx\n```\n````",
        "می\u200cخواهم 👩\u200d💻 ❤\ufe0f 1\ufe0f\u20e3 🏳\ufe0f\u200d🌈 क्\u200dष",  # noqa: RUF001
    ],
)
def test_ordinary_markdown_is_unchanged(markdown):
    assert inert_markdown(markdown) == markdown


@pytest.mark.parametrize(
    "markdown",
    [
        "Look:\n\n    @cache\n    x: List<T>\n\nDone",
        "~~~\n@a <b>\n~~~",
        "```\n/usr/bin/env\n\tx\n```",
        "- a\n\n  - b\n\n    ```\n    @x\n    ```",
        "It costs $5, or $6 for vec![1] \\<b> 1 ` 2",
    ],
)
def test_rewritten_markdown_renders_the_same(markdown):
    assert PARSER.render(inert_markdown(markdown)) == PARSER.render(markdown)


@pytest.mark.parametrize("newline", ["\n", "\r", "\r\n", "\n\r", "\n\u200b"])
def test_a_quick_action_becomes_text_and_the_rest_is_kept(newline):
    assert inert_markdown(f"Sure.{newline}/merge{newline}Done.").split() == ["Sure.", "\\/merge", "Done."]


def test_nobody_is_pinged_and_nothing_is_hidden():
    text = "cc @\u200bteam@x, @org/team and\u202e\U000e0041\ufe0f\u200d \\@all<!-- psst -->"
    assert inert_markdown(text) == "cc `@team@x`, `@org/team` and `@all`&lt;!-- psst -->"


@pytest.mark.parametrize(
    "text",
    ["[a]: hidden", '[a](b "hidden")', "[](hidden)", "```a hidden\nhidden\n```", "|a|\n|-|\n|b|hidden|"],
)
def test_what_markdown_would_hide_is_shown(text):
    assert "hidden" in re.sub("<[^>]*>", "", PARSER.render(inert_markdown(text)))


@pytest.mark.parametrize(
    ("text", "inert"),
    [
        ("www.a.org/`<b>`", "www.a.org/ `<b>`"),
        ("$a `$ <b>`", "&#36;a `$ <b>`"),
        ("[[a.png]]", "[ [a.png]]"),
        ("\\[&lsqb;a.png]]", "&#91; &lsqb;a.png]]"),
        (">>>\na", "\\>>>\na"),
        ("---\na: b\n---", "***\na: b\n---"),
        ("- \n\n# a", "***\n\n# a"),
        ("```mermaid\na\n```", "```\na\n```"),
    ],
)
def test_the_forges_own_extensions_are_defused(text, inert):
    assert inert_markdown(text) == inert


@pytest.mark.parametrize("text", ["a_b*.py", "`a`", " a ", "@a/<b>.js", "a``b\\"])
def test_code_is_shown_exactly(text):
    assert code_in(code_span(text)) == [text]
    assert code_in(code_block(f"{text}\n```\n/x\n", "py")) == [f"{text}\n```\n/x\n"]


def test_code_spells_out_what_cannot_be_seen():
    assert code_span("a\u202e\n\udce9") == r"`a\u202e\n\udce9`"


def test_a_long_report_keeps_its_marker_and_closes_what_was_open():
    marker = "<!-- forgehand:tracking review -->"
    short = shorten(f"<details>\n\n```py\n{'x = 1 # a line' * 5000}\n```\n\n</details>\n{marker}", 65_536)
    assert 65_000 < len(short) <= 65_536
    assert short.endswith(f"\n```\n\n</details>\n\n*Shortened to fit.*\n\n{marker}")
    assert shorten("short", 5) == "short"


@pytest.mark.parametrize(
    ("text", "inert"),
    [
        ("a\x1b[2J\x1b]0;title\x07\x9b1A\x08\u202eb\tc\r\nd", "ab\tc\nd"),
        ("a\r  ::error file=a::b", "a\n  : :error file=a::b"),
        (":\x1b[0m:stop-commands::x", ": :stop-commands::x"),
        ("a ::add-mask::b ##[group]c ##vso[d]", "a : :add-mask::b # #[group]c # #vso[d]"),
        ("std::error::Error at ::1 ## b", "std::error::Error at ::1 ## b"),
    ],
)
def test_terminal_text_cannot_control_anything(text, inert):
    assert inert_terminal(text) == inert
