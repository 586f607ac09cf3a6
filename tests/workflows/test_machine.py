"""The state machine, and the figures that are drawn from its runs."""

from types import SimpleNamespace

from hypothesis import given, settings
from hypothesis import strategies as st

from forgehand.workflows import machine
from forgehand.workflows.definition import Workflow
from forgehand.workflows.kpis import kpis
from forgehand.workflows.machine import Fault, Step

DAY = 86400
MONDAY = 4 * DAY


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 3)), min_size=3, max_size=3), st.data())
def test_every_run_ends_within_its_retries(exits, data):
    phases = [
        {"name": name, "kind": "test", "on_failure": target, "max_retries": retries}
        for name, (target, retries) in zip("abc", exits, strict=True)
    ]
    workflow = Workflow.model_validate({"phases": phases})
    position = machine.begin(workflow, ())
    while position.state == "running":
        fault = Fault(category="gate_failed", message="No.", fingerprint=str(len(position.steps)))
        step = Step(
            phase=position.phase, kind="test", summary="", fault=data.draw(st.sampled_from([fault, None]))
        )
        position = machine.advance(workflow, position, step, ())

    failures = [sum(step.phase == name and bool(step.fault) for step in position.steps) for name in "abc"]
    over = [
        failed - retries for failed, (_, retries) in zip(failures, exits, strict=True) if failed > retries
    ]
    assert over == ([1] if position.state == "escalated" else [])


def test_neither_an_error_nor_a_resume_stands_in_for_an_approval():
    workflow = Workflow.model_validate({"phases": [{"name": "build", "approval": True}]})
    waiting = machine.begin(workflow, ())
    assert machine.resume(machine.stop(waiting), has_guidance=True).state == "waiting"


def test_kpis_count_only_runs_that_have_ended():
    def run(day, state, name="feature", attempts=1, planned=2, changed=2, unplanned=0):
        return SimpleNamespace(**locals(), started_at=MONDAY + day * DAY, cost_usd=0.5)

    found = kpis(
        [
            run(0, "done"),
            run(1, "done", attempts=3, changed=4, unplanned=2),
            run(6, "escalated", attempts=3, planned=0),
            run(7, "done", "chore"),
            run(8, "waiting", "chore"),
        ]
    )
    assert found.overall.model_dump() == {
        "runs": 5,
        "succeeded": 3,
        "failed": 1,
        "success_rate": 0.75,
        "mean_attempts": 2,
        "streak": 1,
        "best_streak": 2,
        "cost_usd": 2.5,
        "mean_cost_usd": 0.5,
        "diff_to_plan": 8 / 6,
        "unplanned_share": 0.25,
    }
    assert (found.workflows["feature"].streak, found.workflows["chore"].success_rate) == (0, 1)
    assert {week: figures.runs for week, figures in found.weeks.items()} == {"1970-01-05": 3, "1970-01-12": 2}
