"""What goes into prompts, titles and commit messages."""

import pytest

from forgehand.authoring.declining import rests_on_style
from forgehand.authoring.material import Said, fitted
from forgehand.publish import authored


@pytest.mark.parametrize(
    ("written", "posted"),
    [
        ("Fix it\nfor @team\u200b", "Fix it for \N{FULLWIDTH COMMERCIAL AT}team"),
        ("Mail a@example.com [skip ci]", "Mail a@example.com (skip ci)"),
        ("Fixes #12 and closes org/app#3", "Fixes issue #12 and closes issue org/app#3"),
        ("word " * 40, "word " * 19 + "word…"),
        ("長" * 300, "長" * 100),
    ],
)
def test_a_title_pings_closes_and_skips_nothing(written, posted):
    assert authored.title(written) == posted


@pytest.mark.parametrize(
    ("reply", "is_style"),
    [
        ("This is only a matter of style.", True),
        ("I prefer the current name.", True),
        ("The name is already clear.", True),
        ("A naming nit, and it doesn't break anything.", True),
        ("That naming would break the caller in `cli.py`.", False),
        ("The naming of other modules is out of scope.", False),
        ("The naming is not in scope here.", False),
        ("`style` is never None here.", False),
        ("The list is checked two lines above.", False),
    ],
)
def test_a_reply_rests_on_style_only_if_it_gives_no_other_ground(reply, is_style):
    assert rests_on_style(reply) == is_style


def test_short_remarks_leave_their_room_to_a_long_one():
    said = [Said("a", "short"), Said("b", "x" * 5000), Said("c", "short")]
    assert [len(text) // 100 for _, text in fitted(said, 3000)] == [0, 30, 0]


def test_a_long_discussion_keeps_its_start_and_its_end():
    shown = fitted([Said(str(n), "x" * 1000) for n in range(500)], 2000)
    assert [said.author for said, _ in shown] == ["0", "496", "497", "498", "499"]
    assert sum(len(text) for _, text in shown) < 2100
