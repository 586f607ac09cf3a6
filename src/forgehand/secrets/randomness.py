"""Tell a generated value from a name, a sentence or an example."""

import re
from itertools import pairwise

_PIECE = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{3,}(?![a-z])")
_UNPRONOUNCEABLE = re.compile(r"^[^aeiouy]+$|[^aeiouy]{5}|.{16}|^[a-f]+$", re.IGNORECASE)
_STAND_IN = re.compile(
    r"example|sample|dummy|placeholder|redacted|masked|"
    r"change.?me|your[_-]|fake[_-]|\.\.\.|\*\*\*|xxxxx|([^\W\d_])\1{6}|0{8}"
    r"|(?:[_-](?-i:[a-z]{2,12}|[A-Z]{2,12})(?![a-z0-9])){3}",
    re.IGNORECASE,
)
_ENOUGH_TO_JUDGE = 200


def looks_random(value: str) -> bool:
    """Whether the characters are varied and do not, for the most part, spell words."""
    value = value[:_ENOUGH_TO_JUDGE]
    if len(set(value)) < min(len(value) // 2, 10) or not any(map(str.isalpha, value)):
        return False
    if len(re.findall(r"[A-Za-z]\d+(?=[A-Za-z])", value)) >= 4:
        return True
    spelt = sum(len(piece) for piece in _PIECE.findall(value) if not _UNPRONOUNCEABLE.search(piece))
    return spelt < 0.6 * sum(map(str.isalnum, value))


def is_stand_in(value: str) -> bool:
    """Whether a value only shows what a secret looks like, as `sk-xxxxxxxx` or `ghp_12345678...` does."""
    steps = "".join("+" if ord(b) - ord(a) == 1 else " " for a, b in pairwise(value))
    return "+" * 7 in steps or _STAND_IN.search(value) is not None
