import tracemalloc

from hypothesis import given, settings
from hypothesis import strategies as st

from forgehand.sandbox.output import HEAD_BYTES, TAIL_BYTES, Ends

SECRET = "0123456789"


@settings(derandomize=True, deadline=None)
@given(st.integers(-15, 15), st.integers(-15, 15), st.sampled_from([0, 5, 70_000]), st.integers(500, 70_000))
def test_the_ends_are_kept_and_a_secret_across_a_cut_is_masked(head, tail, middle, chunk):
    text = "a" * (HEAD_BYTES + head) + SECRET + "b" * middle + SECRET + "c" * (TAIL_BYTES + tail)
    ends = Ends([SECRET])
    for start in range(0, len(text), chunk):
        ends.add(text[start : start + chunk].encode())

    masked, over = text.replace(SECRET, "*" * len(SECRET)), len(text) - HEAD_BYTES - TAIL_BYTES
    cut = f"{masked[:HEAD_BYTES]}\n[{over:,} bytes left out]\n{masked[-TAIL_BYTES:]}"
    assert ends.text() == (cut if over > 0 else masked)


def test_memory_does_not_grow_with_the_output():
    ends, chunk = Ends(), b"x" * 65_536
    tracemalloc.start()
    for _ in range(2_000):
        ends.add(chunk)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_000_000
