import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forgehand.triggers.command import MAX_SEARCHED, Command, find_command, plainly_asks_for_review

seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)


def find(text, phrase="/forgehand"):
    return find_command(text, phrase, ("review", "implement"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("/forgehand", Command(None, "", bare=True)),
        ("\ufeff /forgehand!\r\n", Command(None, "", bare=True)),
        ("Why is this slow? /forgehand", Command(None, "")),
        ("/forgehand review", Command("review", "")),
        ("/ForgeHand REVIEW: only the SQL", Command("review", "only the SQL")),
        ("/forgehand, implement .env support", Command("implement", ".env support")),
        ("**/forgehand review** the tests", Command("review", "the tests")),
        ("Thanks!\r\n\r\n/forgehand implement\r\n* a\r\n* b", Command("implement", "* a\r\n* b")),
        ("/forgehand implement\n```py\nx = 1\n```", Command("implement", "```py\nx = 1\n```")),
        ("/forgehand reviewers disagree", Command(None, "reviewers disagree")),
        ("/forgehand review.py is slow", Command(None, "review.py is slow")),
        ("/forgehand review-bot is slow", Command(None, "review-bot is slow")),
        ("> /forgehand implement\n\n/forgehand review", Command("review", "")),
        ("`/forgehand implement` failed, so /forgehand why?", Command(None, "why?")),
        ('<img src="a.png">\n/forgehand why?', Command(None, "why?")),
        ("<!-- note --> /forgehand why?", Command(None, "why?")),
        ("- first\n    - /forgehand why?", Command(None, "why?")),
        ("An odd ` tick, /forgehand why?", Command(None, "why?")),
        ("İİ \ue0000\ue000 /forgehand why?", Command(None, "why?")),
    ],
)
def test_finds_the_keyword_and_what_follows(text, expected):
    assert find(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "",
        "/forgehands review",
        "/forgehand-dev review",
        "See src/forgehand and /forgehand/cli and /forgehand.yml",
        "https://example.test/forgehand review",
        'Type "/forgehand review" to start',
        "> Said:\n/forgehand review",
        "- > /forgehand review",
        ">>>\r\n/forgehand review\r\n>>>\r\n",
        "``a ` /forgehand review``",
        "`a\n/forgehand review`",
        "````\n```\n/forgehand review\n````",
        "```\n/forgehand review",
        "\ufeff```\n/forgehand review\n```",
        "\t/forgehand review",
        "Text <!-- /forgehand review --> text",
        "<!--\n\n/forgehand review",
        "<BLOCKQUOTE>\n\n/forgehand review\n\n</BLOCKQUOTE>",
        "Use <code> /forgehand review</code>",
        '<img alt="a /forgehand review">',
        "\ue0000\ue000 ` /forgehand review`",
    ],
)
def test_what_only_mentions_the_phrase_is_no_command(text):
    assert find(text) is None


@pytest.mark.parametrize("phrase", ["@helper", "hey bot", "!c++", "#bot"])
def test_any_phrase_can_be_configured(phrase):
    assert find(f"So, {phrase.upper()} review it", phrase) == Command("review", "it")
    assert find("/forgehand review", phrase) is None


def test_only_the_start_of_a_huge_comment_is_searched_but_all_of_it_steers():
    log = "x" * MAX_SEARCHED
    assert find(f"Hello /forgehand review {log}") == Command("review", log)
    assert find(f"{log} /forgehand review") is None


def test_the_usual_comments_need_no_markdown_parser():
    script = (
        "import sys; from forgehand.triggers.command import find_command as find;"
        "find('Looks good', '/forgehand', ()); find('/forgehand why?', '/forgehand', ());"
        "sys.exit('markdown_it' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


HIDING = ["> {}", "Say `{}`.", "```\n{}\n```", "~~~ text\n\n{}\n~~~", "Code:\n\n    {}", "<!--\n\n{}\n-->"]
words = st.text("abc é你.?", min_size=1, max_size=20).map(lambda text: f"so {text}".strip())
hidden = st.builds(
    lambda way, text: way.format(f"/forgehand implement {text}"), st.sampled_from(HIDING), words
)
blocks = st.lists(words | hidden, max_size=6)
line_ends = st.sampled_from(["\n", "\r\n"])


@seeded
@given(blocks, line_ends)
def test_no_mix_of_quotes_and_code_is_a_command(before, line_end):
    assert find("\n\n".join(before).replace("\n", line_end)) is None


@seeded
@given(blocks, words, line_ends)
def test_a_command_is_found_after_any_mix_of_quotes_and_code(before, steering, line_end):
    text = "\n\n".join([*before, f"/forgehand review {steering}"]).replace("\n", line_end)
    assert find(text) == Command("review", steering)


@seeded
@given(
    st.lists(
        st.sampled_from(["/forgehand", " ", "review", "\n", "\r", "`", "> ", "<!--", "\0", "\ue000", "1"])
    )
)
def test_steering_is_always_the_end_of_the_comment(pieces):
    text = "".join(pieces)
    command = find(text)
    assert command is None or ("/forgehand" in text and text.rstrip().endswith(command.steering))


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("Please review. Focus on the migration and the tests", True),
        ("could you please re-review this?", True),
        ("please review and fix what you find", False),
        ("Please don't review this", False),
        ("please, reviewers want tests", False),
        ("why did the review fail?", False),
    ],
)
def test_plain_requests_for_review(words, expected):
    assert plainly_asks_for_review(words) is expected
