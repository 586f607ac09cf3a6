import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forgehand.review.anchor import Anchors
from forgehand.review.duplicates import merge
from forgehand.review.submission import Claim
from forgehand.vcs.local import local_change
from tests.support.repos import Repo
from tests.support.reviews import AFTER, BEFORE, claim

LONG = "".join(f"value_{n} = compute({n})\n" for n in range(1, 41))
TWO_HUNKS = LONG.replace("compute(5)", "broken(5)").replace("compute(30)", "broken(30)")


@pytest.fixture
def anchor(repo):
    def run(*claims, before=None, after=None):
        repo.commit("Base", before or {"stats.py": BEFORE})
        repo.write(after or {"stats.py": AFTER})
        with local_change(repo.path) as change:
            found = [Anchors(change).anchor(Claim(**one)) for one in claims]
        return found[0] if len(found) == 1 else found

    return run


@pytest.mark.parametrize(
    "fields",
    [
        {"line": 40},
        {"line": 0},
        {"quote": "return total/len( values )"},
        {"quote": "3 +    return total / len(values)"},
        {"quote": "-    return total / max(len(values), 1)\n+    return total / len(values)"},
        {"quote": "```python\nreturn total / len(values)\n```"},
        {"quote": "total / len(values)"},
        {"path": "b/stats.py"},
        {"path": "./stats.py"},
        {"path": "wrong.py"},
    ],
)
def test_the_quote_decides_the_line(anchor, fields):
    finding = anchor(claim(**fields))
    assert (finding.path, finding.line, finding.end_line, finding.side) == ("stats.py", 3, 3, "new")
    assert finding.inline


@pytest.mark.parametrize(
    "quote", ["return total // count", "", " ", "t", "sum", "total = sum(values)\nraise Oops"]
)
def test_an_invented_quote_is_dropped(anchor, quote):
    assert anchor(claim(quote=quote)) is None


def test_a_deleted_line_can_be_commented_on(anchor):
    finding = anchor(claim(quote="return total / max(len(values), 1)", suggestion="    return 0"))
    assert (finding.line, finding.side, finding.inline, finding.suggestion) == (3, "old", True, None)


def test_a_deleted_file_is_read_at_the_base(anchor):
    finding = anchor(claim(quote="total = sum(values)"), after={"stats.py": None})
    assert (finding.path, finding.line, finding.side) == ("stats.py", 2, "old")


def test_only_a_line_feed_ends_a_line(anchor):
    finding = anchor(claim(), after={"stats.py": "a = 1\r\n\f\nb = '\u2028'\nreturn total / len(values)\n"})
    assert finding.line == 4


def test_real_code_outside_the_diff_is_kept_but_not_inline(anchor):
    far, other = anchor(
        claim(quote="value_18 = compute(18)", line=18),
        claim(path="caller.py", quote="print(mean([]))"),
        before={"stats.py": LONG, "caller.py": "print(mean([]))\n"},
        after={"stats.py": TWO_HUNKS},
    )
    assert (far.line, far.inline, other.path, other.inline) == (18, False, "caller.py", False)


def test_of_equal_lines_the_changed_one_wins_unless_the_number_is_exact(anchor):
    twice = {"stats.py": "close(handle)\nx = 1\nclose(handle)\n"}
    wrong, exact = anchor(
        claim(quote="close(handle)", line=90),
        claim(quote="close(handle)", line=1),
        before={"stats.py": "close(handle)\nx = 1\n"},
        after=twice,
    )
    assert (wrong.line, exact.line) == (3, 1)
    assert wrong.fingerprint != exact.fingerprint


@pytest.mark.parametrize(
    ("fields", "offered"),
    [
        ({"suggestion": "    return total / len(values) if values else 0\n"}, True),
        ({"suggestion": "    return total / (len(values)"}, False),
        ({"suggestion": "    return total / len(values)"}, False),
        ({"quote": "total / len(values)", "suggestion": "    total / (len(values) or 1)"}, False),
        ({"quote": "return total /", "suggestion": "    return 2 * total"}, False),
        ({"quote": "total / len(values)", "suggestion": "    return total / (len(values) or 1)"}, True),
        ({"suggestion": "    return 0", "line": 20, "end_line": 22}, False),
    ],
)
def test_a_suggestion_must_apply_change_something_and_parse(anchor, fields, offered):
    assert anchor(claim(**fields)).suggestion == (fields["suggestion"].rstrip("\n") if offered else None)


@pytest.mark.parametrize(
    ("suggestion", "offered"), [("a = 3", "    a = 3"), ("a = 3\nb = 4", None), ("    a = 3  # \ufffd", None)]
)
def test_a_suggestion_keeps_the_indentation_and_bytes_of_its_line(anchor, suggestion, offered):
    after = {"stats.py": "if ready:\n    start()\n    a = 2\n"}
    assert anchor(claim(quote="a = 2", suggestion=suggestion), after=after).suggestion == offered


def test_a_range_across_two_hunks_is_a_plain_comment(anchor):
    finding = anchor(
        claim(quote="value_5 = broken(5)", line=5, end_line=30, suggestion="value = 1"),
        before={"stats.py": LONG},
        after={"stats.py": TWO_HUNKS},
    )
    assert (finding.line, finding.end_line, finding.inline, finding.suggestion) == (5, 30, True, None)


def test_a_wide_range_does_not_move_a_comment_to_another_hunk(anchor):
    finding = anchor(
        claim(quote="value_30 = broken(30)", line=1, end_line=40, suggestion="value = 1"),
        before={"stats.py": LONG},
        after={"stats.py": TWO_HUNKS},
    )
    assert (finding.line, finding.end_line, finding.suggestion) == (30, 30, None)


def test_a_fingerprint_survives_moved_lines_and_a_new_title(anchor, repo):
    first = anchor(claim())
    repo.write({"stats.py": BEFORE})
    moved = anchor(claim(title="Crashes on no values"), after={"stats.py": "import math\n\n\n" + AFTER})
    assert (moved.line, moved.fingerprint) == (6, first.fingerprint)


def test_duplicates_merge_and_lose_nothing(anchor):
    merged = merge(
        anchor(
            claim(severity="minor"),
            claim(severity="blocker", category="error_handling", title="Division by zero here"),
            claim(category="security", title="Leaks the total", body="First."),
            claim(category="security", title="Timing attack", body="Second."),
        )
    )
    assert [finding.severity for finding in merged] == ["blocker", "major"]
    assert "First." in merged[1].body
    assert "Second." in merged[1].body


@settings(derandomize=True, max_examples=15, deadline=None)
@given(
    st.lists(st.sampled_from(["", "\f", "\u2028", "\r", "\t", "größe"]), min_size=1, max_size=30), st.data()
)
def test_git_agrees_on_the_line(tmp_path_factory, fillers, data):
    repo = Repo(tmp_path_factory.mktemp("repo"))
    lines = [f"{filler} line {n} {filler}\n" for n, filler in enumerate(fillers)]
    repo.commit("Base", {"a.txt": "".join(lines)})
    lines.insert(data.draw(st.integers(0, len(lines))), "the faulty line\n")
    repo.write({"a.txt": "".join(lines)})
    with local_change(repo.path) as change:
        guess = claim(path="a.txt", quote="the faulty line", line=data.draw(st.integers(0, 50)))
        finding = Anchors(change).anchor(Claim(**guess))
    assert repo.git("grep", "-nh", "faulty") == f"{finding.line}:the faulty line"
    assert finding.inline
