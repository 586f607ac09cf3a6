import pytest

from forgehand.review.submission import nothing_found


@pytest.mark.parametrize(
    ("prose", "meaning"),
    [
        ("LGTM", "lgtm"),
        ("**LGTM!** 👍", "lgtm"),
        ("Looks good to me, no issues found.", "lgtm"),
        ("I reviewed the changes and found no problems.", "lgtm"),
        ("未发现问题。", "lgtm"),
        ("There is no reviewable code in this diff.", "no_reviewable_code"),
        ("Nothing to review.", "no_reviewable_code"),
        ("LGTM, but the lock is never released.", None),
        ("No issues found except a SQL injection.", None),
        ("Not LGTM.", None),
        ("LGTM?", None),
        ("I could not read the diff, so no issues found.", None),
        ("Thanks.", None),
        ("", None),
    ],
)
def test_only_plain_prose_is_read_as_nothing_found(prose, meaning):
    assert nothing_found(prose) == meaning
