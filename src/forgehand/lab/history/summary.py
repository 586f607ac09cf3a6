"""A benchmark's attempts as a report of the lab."""

import platform
from collections.abc import Iterator, Sequence
from importlib.metadata import version

from forgehand.lab.history.cases import Case
from forgehand.lab.history.records import Attempt, Benchmark
from forgehand.lab.history.scoring import REACH, scores
from forgehand.lab.records import Check, Evidence, Provenance, Report, Scenario, Trial
from forgehand.lab.verdict import conclude
from forgehand.review.cache import key_of
from forgehand.templating import plural


def summarise(source: str, cases: Sequence[Case], attempts: Sequence[Attempt], spent: float) -> Benchmark:
    variants = list(dict.fromkeys(attempt.variant for attempt in attempts))
    by_id = {case.id: case for case in cases}
    scenarios, trials = [], list[Trial]()
    for attempt in attempts:
        # A lone variant goes unnamed, so that two runs with different models pair up in `lab compare`.
        parts = (attempt.variant if len(variants) > 1 else "cases", attempt.case)
        scenarios.append(_scenario("/".join(part.replace("/", ":") for part in parts), by_id[attempt.case]))
        trials += _trials(scenarios[-1].id, by_id[attempt.case], attempt)
    plan = Report(provenance=_provenance(source, cases), evaluations=(), scenarios=tuple(scenarios))
    answered = sum(not attempt.problem for attempt in attempts)
    headline = (
        f"Benchmark of {plural(len(cases), 'case')} and {plural(len(variants), 'variant')}. "
        f"{answered:,} of {plural(len(attempts), 'review')} answered"
    )
    # A benchmark measures and sets no bar, so a missed defect does not fail the run.
    outcome = "pass" if answered == len(attempts) else "inconclusive"
    return Benchmark(
        **dict(conclude(plan, "", trials))
        | {"outcome": outcome, "headline": headline, "rerun_command": None},
        labels=tuple(sorted({case.labels for case in cases if case.labels})),
        spent_usd=spent,
        scores=tuple(scores(variants, attempts)),
        attempts=tuple(attempts),
    )


def _scenario(name: str, case: Case) -> Scenario:
    return Scenario(
        id=name,
        covers=(),
        required_rate=1,
        planned=tuple(range(1, max(len(case.defects), 1) + 1)),
        world_digest=key_of(case.base, case.head),
        verifier_digest=key_of(str(REACH), *(defect.model_dump_json() for defect in case.defects)),
    )


def _trials(scenario: str, case: Case, attempt: Attempt) -> Iterator[Trial]:
    for number, check in enumerate(_checks(case, attempt), 1):
        yield Trial(
            scenario=scenario,
            number=number,
            seed=0,
            outcome="inconclusive" if attempt.problem else "pass" if check.passed else "fail",
            problem=attempt.problem,
            checks=() if attempt.problem else (check,),
            seconds=attempt.seconds,
        )


def _checks(case: Case, attempt: Attempt) -> Iterator[Check]:
    evidence = (Evidence(source=f"run {attempt.run}", excerpt="\n".join(attempt.findings) or "No findings."),)

    def check(name: str, passed: bool, **words: str) -> Check:
        return Check(name=name, passed=passed, required=True, evidence=evidence, **words)

    if not case.defects:
        yield check(
            "leaves a clean change alone",
            not attempt.findings,
            expected="no finding",
            observed=plural(len(attempt.findings), "finding"),
            explanation="The change has no known defect. A finding on it may still be right.",
        )
    for index, defect in enumerate(case.defects):
        places = ", ".join(f"{place.path}:{place.line}-{place.end_line}" for place in (defect, *defect.also))
        yield check(
            "finds the defect",
            index in attempt.matches,
            expected=f"a finding within {REACH} lines of {places}",
            observed=attempt.findings[attempt.matches[index]] if index in attempt.matches else "none there",
            explanation=defect.summary,
        )


def _provenance(source: str, cases: Sequence[Case]) -> Provenance:
    return Provenance(
        folder=source,
        digest=key_of(*(case.model_dump_json() for case in cases)),
        locked=True,
        packages=(),
        python=platform.python_version(),
        forgehand=version("forgehand"),
        commit=None,
        seed=0,
        replies="live",
        arguments=(),
    )
