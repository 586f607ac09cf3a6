"""From findings to figures. A finding is matched to a defect by place alone."""

from collections.abc import Sequence
from random import Random
from statistics import fmean, quantiles

from forgehand.lab.history.cases import Case, Defect, Span
from forgehand.lab.history.records import Attempt, Score
from forgehand.lab.records import Phase, Problem
from forgehand.lab.statistics import Estimate, paired_change, wilson
from forgehand.publish.wording import location
from forgehand.result import Failure, Finding, Result
from forgehand.vcs.change import FileChange

REACH = 3
_RESAMPLES = 2_000
_NO_ANSWER = ("rate_limited", "model_unavailable", "model_auth", "model_rejected", "benchmark_cap")


def judge(case: Case, variant: str, result: Result, files: Sequence[FileChange]) -> Attempt:
    places = [_place(finding, files) for finding in result.findings]
    return Attempt(
        case=case.id,
        variant=variant,
        run=result.id,
        problem=_problem(result.failure) if result.failure else None,
        defects=len(case.defects),
        matches=matched(case.defects, places),
        findings=tuple(f"{location(finding)} {finding.title}" for finding in result.findings),
        cost_usd=result.usage.cost_usd,
        is_priced=not result.usage.unpriced_calls,
        seconds=result.seconds,
    )


def _problem(failure: Failure) -> Problem:
    phase: Phase = "gateway" if failure.category in _NO_ANSWER else "target"
    return Problem(phase=phase, category=failure.category, message=failure.message)


def matched(defects: Sequence[Defect], places: Sequence[Span]) -> dict[int, int]:
    """As many defects as can each be given a finding of their own within reach, by index."""
    taken: dict[int, int] = {}

    def assign(defect: int, tried: set[int]) -> bool:
        for finding, place in enumerate(places):
            if finding not in tried and defects[defect].nearest(place) <= REACH:
                tried.add(finding)
                if finding not in taken or assign(taken[finding], tried):
                    taken[finding] = defect
                    return True
        return False

    for defect in range(len(defects)):
        assign(defect, set())
    return {defect: finding for finding, defect in taken.items()}


def scores(variants: Sequence[str], attempts: Sequence[Attempt]) -> list[Score]:
    grouped = {name: [attempt for attempt in attempts if attempt.variant == name] for name in variants}
    return [
        _score(name, own, grouped[variants[0]] if name != variants[0] else [])
        for name, own in grouped.items()
    ]


def mean(values: Sequence[float]) -> Estimate | None:
    """With a 95% percentile bootstrap interval, which suits skewed values and never goes below zero."""
    if not values:
        return None
    draw = Random(0).choices
    cuts = quantiles((fmean(draw(values, k=len(values))) for _ in range(_RESAMPLES)), n=40)
    return Estimate(value=fmean(values), low=cuts[0], high=cuts[-1])


def _score(variant: str, attempts: Sequence[Attempt], baseline: Sequence[Attempt]) -> Score:
    answered = [attempt for attempt in attempts if not attempt.problem]
    clean = [len(attempt.findings) for attempt in answered if not attempt.defects]
    found, defects = sum(len(a.matches) for a in answered), sum(a.defects for a in answered)
    before, after = _recalls(baseline), _recalls(attempts)
    return Score(
        variant=variant,
        reviews=len(answered),
        inconclusive=len(attempts) - len(answered),
        defects=defects,
        found=found,
        clean=len(clean),
        recall=wilson(found, defects),
        recall_change=paired_change([(before[case], after[case]) for case in after if case in before]),
        findings_per_clean=_rate(clean),
        cost_usd=mean([a.cost_usd for a in answered]) if all(a.is_priced for a in answered) else None,
        seconds=mean([attempt.seconds for attempt in answered]),
    )


def _rate(counts: Sequence[int]) -> Estimate | None:
    """Resampling counts that are all 0 would claim certainty, so the share with any finding widens it."""
    average, share = mean(counts), wilson(sum(map(bool, counts)), len(counts))
    if not (average and share):
        return None
    return Estimate(value=average.value, low=min(average.low, share.low), high=max(average.high, share.high))


def _recalls(attempts: Sequence[Attempt]) -> dict[str, Estimate]:
    return {a.case: rate for a in attempts if not a.problem and (rate := wilson(len(a.matches), a.defects))}


def _place(finding: Finding, files: Sequence[FileChange]) -> Span:
    """A finding on removed code stands where that code was."""
    first, last = finding.line, finding.end_line
    if finding.side == "old":
        for hunk in (hunk for file in files if file.path == finding.path for hunk in file.hunks):
            position = next((line.new for line in hunk.lines if line.new), 1)
            for line in hunk.lines:
                position = line.new or position
                if line.old == finding.line:
                    first, last = position, position + 1
    return Span(path=finding.path, line=max(first, 1), end_line=max(first, last, 1))
