"""From trials to an outcome. An inconclusive trial is neither a pass nor a failure."""

import shlex
from collections import Counter
from collections.abc import Sequence

from forgehand.lab.records import Evaluation, Problem, Report, Scenario, Tally, Trial
from forgehand.lab.statistics import wilson
from forgehand.result import Failure, LabOutcome
from forgehand.templating import plural


def conclude(
    plan: Report,
    run_id: str,
    trials: Sequence[Trial],
    *,
    problem: Problem | None = None,
    leftovers: Sequence[str] = (),
    stopped: Failure | None = None,
) -> Report:
    """`problem` kept trials from starting, and `stopped` ended the whole run."""
    order = {scenario.id: place for place, scenario in enumerate(plan.scenarios)}
    trials = sorted(trials, key=lambda trial: (order[trial.scenario], trial.number))
    report = plan.model_copy(update={"trials": tuple(trials), "leftovers": tuple(leftovers)})
    grouped = report.trials_by_scenario()
    scenarios = tuple(_judged(scenario, grouped[scenario.id]) for scenario in plan.scenarios)
    problem = _problem(report, problem, stopped)
    outcome: LabOutcome = "inconclusive" if problem else "pass"
    if not stopped and any(scenario.outcome == "fail" for scenario in scenarios):
        outcome = "fail"
    elif outcome == "pass" and plan.rerun_of:
        outcome = "inconclusive"
    tally = _tally(trials, sum(len(scenario.planned) for scenario in scenarios))
    report = report.model_copy(
        update={
            "outcome": outcome,
            "problem": problem,
            "tally": tally,
            "scenarios": scenarios,
            "evaluations": tuple(_with_coverage(evaluation, trials) for evaluation in plan.evaluations),
        }
    )
    rerun = _rerun_command(report, run_id) if unsettled(report) else None
    return report.model_copy(update={"headline": _headline(report), "rerun_command": rerun})


def unsettled(report: Report) -> dict[str, list[int]]:
    """The trials that did not pass, in the scenarios that did not."""
    passed = {(trial.scenario, trial.number) for trial in report.trials if trial.outcome == "pass"}
    return {
        scenario.id: [number for number in scenario.planned if (scenario.id, number) not in passed]
        for scenario in report.scenarios
        if scenario.outcome != "pass"
    }


def counts(tally: Tally) -> str:
    named = (("passed", tally.passed), ("failed", tally.failed), ("inconclusive", tally.inconclusive))
    return ", ".join(f"{count:,} {name}" for name, count in named if count)


def _judged(scenario: Scenario, trials: Sequence[Trial]) -> Scenario:
    """It fails only if it would even had every inconclusive trial passed, and passes only with none."""
    planned = len(scenario.planned)
    tally = _tally(trials, planned)
    outcome = "inconclusive" if tally.inconclusive else "pass"
    if (planned - tally.failed) / planned < scenario.required_rate:
        outcome = "fail"
    return scenario.model_copy(update={"tally": tally, "outcome": outcome})


def _tally(trials: Sequence[Trial], planned: int) -> Tally:
    outcomes = Counter(trial.outcome for trial in trials)
    passed, failed = outcomes["pass"], outcomes["fail"]
    rate = wilson(passed, passed + failed)
    return Tally(passed=passed, failed=failed, inconclusive=planned - passed - failed, rate=rate)


def _problem(report: Report, given: Problem | None, stopped: Failure | None) -> Problem | None:
    problems = [trial.problem for trial in report.trials if trial.problem]
    if stopped:
        phase = next((problem.phase for problem in problems if problem.category == "crashed"), "set-up")
        return Problem(phase=phase, category=stopped.category, message=stopped.message)
    if report.leftovers:
        message = f"These could not be removed: {', '.join(report.leftovers[:10])}."
        problems.append(Problem(phase="clean-up", category="cleanup_failed", message=message))
    return given or next(iter(problems), None)


def _with_coverage(evaluation: Evaluation, trials: Sequence[Trial]) -> Evaluation:
    called = {
        tool for trial in trials if trial.scenario.startswith(f"{evaluation.name}/") for tool in trial.tools
    }
    return evaluation.model_copy(
        update={"uncalled_tools": tuple(t for t in evaluation.tools if t not in called)}
    )


def _headline(report: Report) -> str:
    trials, scenarios = f"Trials: {counts(report.tally)}", plural(len(report.scenarios), "scenario")
    if report.outcome == "fail":
        return f"Failed in {sum(s.outcome == 'fail' for s in report.scenarios):,} of {scenarios}. {trials}"
    if report.outcome == "pass":
        return f"Passed {scenarios}. {trials}"
    where = f"in the {report.problem.phase} phase" if report.problem else "as a rerun"
    return f"Inconclusive {where}. {trials}"


def _rerun_command(report: Report, run_id: str) -> str:
    provenance = report.provenance
    options = ["--rerun", run_id, *provenance.arguments, "--trust-evaluation-code"]
    return shlex.join(["forgehand", "lab", "run", provenance.folder, *options])
