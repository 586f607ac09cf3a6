"""The words that every form shares."""

from collections import Counter
from collections.abc import Iterator, Sequence

from forgehand.lab.records import Check, Report, Trial
from forgehand.lab.statistics import Estimate


def rate(estimate: Estimate | None) -> str:
    return f"{estimate.value:.0%} ({estimate.low:.0%} to {estimate.high:.0%})" if estimate else "no evidence"


def change(estimate: Estimate | None) -> str:
    if not estimate:
        return ""
    value, low, high = (round(100 * number) for number in (estimate.value, estimate.low, estimate.high))
    return f"{value:+} points ({low:+} to {high:+})"


def kind(check: Check) -> str:
    return f"{'required' if check.required else 'advisory'}, {f'judged by {check.judge}' if check.judge else 'code'}"


def diagnosis(trial: Trial) -> Iterator[str]:
    """Why a trial did not pass. Lines after the first of each cause are indented."""
    if trial.problem:
        yield f"inconclusive in the {trial.problem.phase} phase ({trial.problem.category})"
        yield f"  {trial.problem.message}"
        return
    for check in (check for check in trial.checks if not check.passed):
        yield f"failed {check.name} ({kind(check)})"
        yield from (
            f"  Expected: {check.expected}",
            f"  Observed: {check.observed}",
            f"  {check.explanation}",
        )
        yield from (f"  {evidence.source}: {evidence.excerpt}" for evidence in check.evidence)


def distinct(trials: Sequence[Trial]) -> list[tuple[Trial, int]]:
    """One trial for each way in which a scenario went wrong, and how many went that way. Failures come first."""
    alike: dict[tuple[object, ...], list[Trial]] = {}
    for trial in sorted(trials, key=lambda trial: trial.outcome != "fail"):
        failed = (check.name for check in trial.checks if not check.passed)
        cause = (trial.problem.phase, trial.problem.category) if trial.problem else tuple(failed)
        if trial.outcome != "pass":
            alike.setdefault((trial.scenario, *cause), []).append(trial)
    return [(group[0], len(group)) for group in alike.values()]


def cautions(report: Report) -> Iterator[str]:
    advisory = Counter(
        c.name for trial in report.trials for c in trial.checks if not (c.passed or c.required)
    )
    if advisory:
        yield f"Advisory checks that failed: {', '.join(f'{name} ({n})' for name, n in advisory.most_common(10))}."
    for evaluation in report.evaluations:
        if evaluation.uncalled_tools:
            yield f"No trial of {evaluation.name} called {', '.join(evaluation.uncalled_tools[:20])}."
    if report.leftovers:
        yield f"Clean-up could not remove {', '.join(report.leftovers[:10])}."
    if not report.provenance.locked:
        yield "Weaker provenance: the evaluation ran without a current lock."
    if report.provenance.replies == "replay":
        yield "The model's replies were replayed from recordings."
    if report.rerun_of:
        yield f"This reran what did not pass in run {report.rerun_of}, whose result stands."
