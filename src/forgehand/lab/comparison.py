"""A run against its baseline, scenario by scenario."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from forgehand.failures import ForgehandError
from forgehand.lab.records import Report, Scenario, Tally
from forgehand.lab.statistics import Estimate, paired_change, wilson
from forgehand.result import LabOutcome, Record, Result

State = Literal["regressed", "improved", "held", "new", "missing", "changed", "inconclusive"]
_UNKNOWN: tuple[State, ...] = ("missing", "changed", "inconclusive")
_ROUNDING = 1e-9


@dataclass(frozen=True, slots=True)
class Policy:
    max_drop: float = 0.0
    significant: bool = False
    """A drop counts only if its whole interval is past `max_drop`."""
    accept_changes: bool = False

    def forbids(self, change: Estimate) -> bool:
        return (change.high if self.significant else change.value) < -self.max_drop - _ROUNDING


class Pair(Record):
    scenario: str
    state: State
    baseline: Tally | None = None
    candidate: Tally | None = None
    change: Estimate | None = None
    changed: tuple[Literal["world", "verifier"], ...] = ()


class Comparison(Record):
    document: Literal["forgehand.lab-comparison.v1"] = Field("forgehand.lab-comparison.v1", alias="schema")
    baseline: str
    candidate: str
    policy: Policy
    outcome: LabOutcome
    change: Estimate | None
    """The mean over the scenarios that can be compared."""
    scenarios: tuple[Pair, ...]
    notes: tuple[str, ...]

    @property
    def exit_code(self) -> int:
        return {"pass": 0, "fail": 1, "inconclusive": 3}[self.outcome]


def compare(baseline: Result, candidate: Result, policy: Policy) -> Comparison:
    old, new = _whole(baseline), _whole(candidate)
    before, after = ({scenario.id: scenario for scenario in report.scenarios} for report in (old, new))
    pairs = [_pair(name, before.get(name), after.get(name), policy) for name in before | after]
    compared = (pair for pair in pairs if pair.state in ("regressed", "improved", "held"))
    rates = ((before[pair.scenario].tally.rate, after[pair.scenario].tally.rate) for pair in compared)
    change = paired_change([(first, second) for first, second in rates if first and second])
    outcome: LabOutcome = "pass"
    if any(pair.state == "regressed" for pair in pairs) or (change and policy.forbids(change)):
        outcome = "fail"
    elif new.problem or not change or any(pair.state in _UNKNOWN for pair in pairs):
        outcome = "inconclusive"
    return Comparison(
        baseline=baseline.id,
        candidate=candidate.id,
        policy=policy,
        outcome=outcome,
        change=change,
        scenarios=tuple(pairs),
        notes=_notes(old, new),
    )


def _whole(result: Result) -> Report:
    report = Report.of(result)
    if report.rerun_of:
        message = f"Run {result.id} is a rerun, which holds only trials that once did not pass."
        raise ForgehandError(
            "invalid_usage", message, next_step=f"Compare whole runs, such as {report.rerun_of}."
        )
    return report


def _pair(name: str, before: Scenario | None, after: Scenario | None, policy: Policy) -> Pair:
    pair = Pair(scenario=name, state="new", baseline=before and before.tally, candidate=after and after.tally)
    if not (before and after):
        return pair if after else pair.model_copy(update={"state": "missing"})
    changed = ("world",) * (before.world_digest != after.world_digest)
    changed += ("verifier",) * (before.verifier_digest != after.verifier_digest)
    old, new = before.tally, after.tally
    change = paired_change([(old.rate, new.rate)]) if old.rate and new.rate else None
    state = "changed" if changed and not policy.accept_changes else _state(old, new, change, policy)
    return pair.model_copy(update={"state": state, "change": change, "changed": changed})


def _state(old: Tally, new: Tally, change: Estimate | None, policy: Policy) -> State:
    """With inconclusive trials, a state stands only if it would however they had ended."""
    kindest, harshest = _change(old, new, kind=True), _change(old, new, kind=False)
    if policy.forbids(kindest):
        return "regressed"
    if not change or new.inconclusive or policy.forbids(harshest):
        return "inconclusive"
    return "improved" if change.low > 0 else "held"


def _change(old: Tally, new: Tally, *, kind: bool) -> Estimate:
    before, after = (
        wilson(
            tally.passed + tally.inconclusive * as_passes, tally.passed + tally.failed + tally.inconclusive
        )
        for tally, as_passes in ((old, not kind), (new, kind))
    )
    change = paired_change([(before, after)]) if before and after else None
    assert change, "every scenario has a planned trial"
    return change


def _notes(old: Report, new: Report) -> tuple[str, ...]:
    notes = {
        "The runs have different seeds, so their trials had different worlds.": old.provenance.seed
        != new.provenance.seed,
        "The evaluation's packages changed.": old.provenance.packages != new.provenance.packages,
        "The evaluation's folder changed.": old.provenance.digest != new.provenance.digest,
        "A run was made without a current lock.": not (old.provenance.locked and new.provenance.locked),
    }
    return tuple(note for note, applies in notes.items() if applies)
