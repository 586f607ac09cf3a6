"""A benchmark's figures in words, the same in a terminal and on a page."""

from collections.abc import Callable, Iterator

from forgehand.lab.history.records import Benchmark, Score
from forgehand.lab.history.scoring import REACH
from forgehand.lab.report.wording import change, rate
from forgehand.lab.statistics import Estimate
from forgehand.publish.wording import money

_LABELS = {
    "mechanical": "The labels are mechanical, from commit messages and blame. Nobody has checked them.",
    "model-written": "The seeded cases are model-written and small, so they say little about real changes.",
}


def figures(score: Score) -> dict[str, str]:
    """Each with its 95% interval."""
    unpriced = score.reviews and not score.cost_usd
    return {
        "Recall": f"{rate(score.recall)}, {score.found:,} of {score.defects:,}"
        if score.recall
        else rate(None),
        "Against first": change(score.recall_change),
        "Findings when clean": _interval(score.findings_per_clean, "{:.2f}".format),
        "Cost per review": "price unknown" if unpriced else _interval(score.cost_usd, money),
        "Seconds": _interval(score.seconds, "{:.1f}".format),
        "Inconclusive": f"{score.inconclusive:,} of {score.reviews + score.inconclusive:,}"
        * bool(score.inconclusive),
    }


def sentence(score: Score) -> str:
    parts = (f"{name.lower()} {value}" for name, value in figures(score).items() if value)
    return f"{score.variant}: {'; '.join(parts)}."


def total(dollars: float, *, is_whole: bool) -> str:
    """Calls with no price are not free."""
    if is_whole:
        return money(dollars)
    return f"over {money(dollars)}" if dollars else "an unknown amount"


def spent(benchmark: Benchmark) -> str:
    return total(benchmark.spent_usd, is_whole=all(attempt.is_priced for attempt in benchmark.attempts))


def cautions(benchmark: Benchmark) -> Iterator[str]:
    yield (
        f"A defect counts as found if a finding is within {REACH} lines of it, in the same file. "
        "What the finding says is not compared. Intervals are 95%."
    )
    yield from (_LABELS[label] for label in benchmark.labels if label in _LABELS)
    if any(score.inconclusive for score in benchmark.scores):
        yield "An inconclusive review is neither a hit nor a miss, and is left out of every figure."


def _interval(estimate: Estimate | None, show: Callable[[float], str]) -> str:
    return (
        f"{show(estimate.value)} ({show(estimate.low)} to {show(estimate.high)})" if estimate else rate(None)
    )
