"""Grouping related pieces into shards small enough for close attention."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, zip_longest
from pathlib import PurePosixPath

from forgehand.models.tokens import estimate_tokens
from forgehand.review.pieces import Passage, Piece

MAX_FILES = 10
MAX_DIFF_TOKENS = 16_000
EVIDENCE_TOKENS = 6_000
"""Evidence may take this much, or as much as the diff if that is more."""
_SMALLEST_PART_TOKENS = 200
_TEST_AFFIX = re.compile(r"^test_|[_.-]?(tests?|spec)$", re.IGNORECASE)

Shard = tuple[Piece, ...]


def pack(pieces: Sequence[Piece], related: Iterable[tuple[str, str]], max_tokens: int) -> list[Shard]:
    def fits(together: list[Piece]) -> bool:
        return len(together) <= MAX_FILES and sum(piece.tokens for piece in together) <= max_tokens

    groups = [[piece] for piece in pieces]
    group_of = {group[0].file.path: group for group in groups}
    for one, other in (*_namesakes(group_of), *related):
        first, second = group_of.get(one), group_of.get(other)
        if first and second and first is not second and fits(first + second):
            group_of |= {piece.file.path: first for piece in second}
            first += second
            second.clear()

    shards: list[list[Piece]] = []
    for group in filter(None, groups):
        # Only the last few are tried: neighbours in path order belong together, and the cost stays linear.
        home = next((shard for shard in reversed(shards[-4:]) if fits(shard + group)), None)
        if home is None:
            shards.append(group)
        else:
            home += group
    return [tuple(shard) for shard in shards]


def halves(shard: Shard) -> list[Shard]:
    """Smaller shards with the same lines, for a model that could not take this one. Empty if it is minimal."""
    if len(shard) > 1:
        return [shard[: len(shard) // 2], shard[len(shard) // 2 :]]
    parts = shard[0].split(max(shard[0].tokens * 3 // 5, _SMALLEST_PART_TOKENS))
    return [(part,) for part in parts] if len(parts) > 1 else []


def choose_evidence(shard: Shard, room: int) -> list[Passage]:
    """The best evidence of each piece in turn, until the shard's allowance or the window's `room` is spent."""
    diff_tokens = sum(piece.tokens for piece in shard)
    allowance = min(max(diff_tokens, EVIDENCE_TOKENS), room - diff_tokens)
    shown: dict[str, set[int | None]] = defaultdict(set)
    for piece in shard:
        shown[piece.file.path].update(line.new for hunk in piece.file.hunks for line in hunk.lines)
    chosen = []
    for rank in zip_longest(*(piece.evidence for piece in shard)):
        for passage in filter(None, rank):
            tokens = estimate_tokens(passage.text)
            if tokens <= allowance and not shown[passage.path].issuperset(passage.numbers):
                chosen.append(passage)
                shown[passage.path].update(passage.numbers)
                allowance -= tokens
    return sorted(chosen, key=lambda passage: (passage.path, passage.first_line))


def _namesakes(paths: Iterable[str]) -> Iterator[tuple[str, str]]:
    """A source file with its header or its test. A name that many files share, such as `index`, says nothing."""
    by_stem = defaultdict(list)
    for path in paths:
        by_stem[_TEST_AFFIX.sub("", PurePosixPath(path).stem).lower()].append(path)
    return (pair for group in by_stem.values() if len(group) <= 3 for pair in pairwise(group))
