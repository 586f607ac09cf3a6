"""95% intervals for pass rates and for their differences."""

from collections.abc import Sequence
from math import hypot, sqrt
from statistics import NormalDist, fmean, stdev

from forgehand.result import Record

_Z = NormalDist().inv_cdf(0.975)


class Estimate(Record):
    value: float
    low: float
    high: float


def wilson(successes: int, total: int) -> Estimate | None:
    """A proportion with Wilson's score interval, or None if nothing was counted."""
    if not total:
        return None
    centre = (successes + _Z**2 / 2) / (total + _Z**2)
    reach = _Z * sqrt(successes * (total - successes) / total + _Z**2 / 4) / (total + _Z**2)
    return Estimate(
        value=successes / total,
        low=centre - reach if successes else 0.0,
        high=centre + reach if successes < total else 1.0,
    )


def paired_change(pairs: Sequence[tuple[Estimate, Estimate]]) -> Estimate | None:
    """The mean change from the first rate of each pair to its second. Each pair weighs the same.

    The interval is the wider of two. One adds up the Wilson intervals' own variances, and for one pair is
    Newcombe's. That is too narrow with very few trials, so the other takes the spread between the pairs.
    """
    if not pairs:
        return None
    changes, count = [after.value - before.value for before, after in pairs], len(pairs)
    down = hypot(*(hypot(after.value - after.low, before.high - before.value) for before, after in pairs))
    up = hypot(*(hypot(after.high - after.value, before.value - before.low) for before, after in pairs))
    spread = _Z * stdev(changes) / sqrt(count) if count > 1 else 0.0
    mean = fmean(changes)
    return Estimate(
        value=mean,
        low=max(-1.0, mean - max(down / count, spread)),
        high=min(1.0, mean + max(up / count, spread)),
    )
