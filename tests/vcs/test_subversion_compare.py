from hypothesis import given, settings
from hypothesis import strategies as st

from forgehand.vcs.central.compare import compare
from forgehand.vcs.change import decode, split_lines

TEXTS = st.lists(
    st.sampled_from([b"\n", b"}\n", b"a\r\n", b"\x0c", *(b"%d\n" % n for n in range(15))]), max_size=40
)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(TEXTS.map(b"".join), TEXTS.map(b"".join))
def test_hunks_number_both_sides_and_leave_only_what_they_share(before, after):
    old, new = split_lines(decode(before)), split_lines(decode(after))
    lines = [line for hunk in compare(before, after) for line in hunk.lines]
    assert all(line.old is None or old[line.old - 1] == line.text for line in lines)
    assert all(line.new is None or new[line.new - 1] == line.text for line in lines)
    removed = {line.old for line in lines if line.kind == "-"}
    added = {line.new for line in lines if line.kind == "+"}
    kept = [text for number, text in enumerate(old, 1) if number not in removed]
    assert kept == [text for number, text in enumerate(new, 1) if number not in added]
    assert bool(lines) == (before != after)


def test_scattered_edits_in_a_long_file_stay_small():
    before = [b"item %d\n}\n" % n for n in range(30_000)]
    after = [b"edited\n}\n" if n % 10 == 5 else text for n, text in enumerate(before)]
    assert [len(hunk.lines) for hunk in compare(b"".join(before), b"".join(after))] == [8] * 3_000
