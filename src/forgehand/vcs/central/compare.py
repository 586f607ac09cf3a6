"""The hunks between two versions of a file, where there is no git to ask."""

import io
from bisect import bisect
from collections import Counter
from collections.abc import Iterator
from difflib import Match, SequenceMatcher

from forgehand.vcs.change import Hunk
from forgehand.vcs.hunks import RawHunk

_MOST_PAIRS_COMPARED = 250_000


def compare(before: bytes, after: bytes) -> tuple[Hunk, ...]:
    old, new = io.BytesIO(before).readlines(), io.BytesIO(after).readlines()
    hunks = []
    for group in _Patience(old, new).get_grouped_opcodes():
        lines = []
        for verb, old_start, old_end, new_start, new_end in group:
            lines += [(b" " if verb == "equal" else b"-") + line for line in old[old_start:old_end]]
            lines += [b"+" + line for line in new[new_start:new_end] if verb != "equal"]
        hunks.append(RawHunk(group[0][1] + 1, group[0][3] + 1, lines).numbered())
    return tuple(hunks)


class _Patience(SequenceMatcher[bytes]):
    """Difflib takes quadratic time, so it gets only the gaps between lines that occur once on each side."""

    def __init__(self, old: list[bytes], new: list[bytes]) -> None:
        super().__init__(None, [], [])
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[Match]:
        blocks: list[Match] = []
        for a, b in self._matching_lines():
            if blocks and (last := blocks[-1]).a + last.size == a and last.b + last.size == b:
                blocks[-1] = Match(last.a, last.b, last.size + 1)
            else:
                blocks.append(Match(a, b, 1))
        return [*blocks, Match(len(self._old), len(self._new), 0)]

    def _matching_lines(self) -> Iterator[tuple[int, int]]:
        a = b = 0
        for next_a, next_b in _anchors(self._old, self._new):
            if a < next_a and b < next_b:
                yield from ((a + i, b + j) for i, j in _in_gap(self._old[a:next_a], self._new[b:next_b]))
            yield next_a, next_b
            a, b = next_a + 1, next_b + 1
        yield from ((a + i, b + j) for i, j in _in_gap(self._old[a:], self._new[b:]))


def _anchors(old: list[bytes], new: list[bytes]) -> list[tuple[int, int]]:
    """The longest run of unique lines that both sides hold in the same order."""
    in_old, in_new = Counter(old), Counter(new)
    places = {line: b for b, line in enumerate(new) if in_old[line] == in_new[line] == 1}
    ends: list[int] = []
    previous: dict[int, tuple[int, int]] = {}
    for a, line in enumerate(old):
        if (b := places.get(line)) is not None:
            length = bisect(ends, b)
            previous[b] = a, ends[length - 1] if length else -1
            ends[length : length + 1] = [b]
    run, end = [], ends[-1] if ends else -1
    while end >= 0:
        run.append((previous[end][0], end))
        end = previous[end][1]
    return run[::-1]


def _in_gap(old: list[bytes], new: list[bytes]) -> Iterator[tuple[int, int]]:
    start = _shared_start(old, new)
    end = _shared_start(old[start:][::-1], new[start:][::-1])
    left, right = old[start : len(old) - end], new[start : len(new) - end]
    yield from ((i, i) for i in range(start))
    if 0 < len(left) * len(right) <= _MOST_PAIRS_COMPARED:
        for a, b, size in SequenceMatcher(None, left, right).get_matching_blocks():
            yield from ((start + a + i, start + b + i) for i in range(size))
    yield from ((len(old) - i, len(new) - i) for i in range(end, 0, -1))


def _shared_start(old: list[bytes], new: list[bytes]) -> int:
    differing = (i for i, (one, other) in enumerate(zip(old, new, strict=False)) if one != other)
    return next(differing, min(len(old), len(new)))
