"""Where a run stands, and where each event takes it. Nothing here does I/O."""

from collections.abc import Collection
from typing import Any, Literal

from forgehand.result import Finding, Record, WorkflowState
from forgehand.workflows.definition import END, Kind, Phase, Workflow

Pause = Literal["approval", "checks", "repeated", "exhausted", "hopeless", "no_retry"]
"""Why a run waits, or why it escalated."""


class Fault(Record):
    category: str
    """Its entry in the catalogue of failures."""
    message: str
    details: str = ""
    fingerprint: str
    """Equal for two failures with no progress between them."""
    hopeless: bool = False
    """No further attempt can mend it."""


class Step(Record):
    """One finished attempt at a phase."""

    phase: str
    kind: Kind
    summary: str
    artifact: dict[str, Any] = {}  # noqa: RUF012 - pydantic copies defaults
    fault: Fault | None = None
    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    """What whoever reads the change should know."""
    seconds: float = 0.0
    cost_usd: float = 0.0


class Position(Record):
    state: WorkflowState = "running"
    phase: str
    """The one to run next, or `END`."""
    pause: Pause | None = None
    steps: tuple[Step, ...] = ()
    forgiven: int = 0
    """How many steps came before a person last renewed the retries."""

    def latest(self, kind: Kind) -> Step | None:
        return next((step for step in reversed(self.steps) if step.kind == kind), None)

    def to(self, state: WorkflowState, phase: str | None = None, pause: Pause | None = None) -> "Position":
        return self.model_copy(update={"state": state, "phase": phase or self.phase, "pause": pause})


def begin(workflow: Workflow, autonomy: Collection[str]) -> Position:
    first = workflow.names[0]
    return _enter(workflow, Position(phase=first), first, autonomy)


def advance(workflow: Workflow, before: Position, step: Step, autonomy: Collection[str]) -> Position:
    phase = workflow.phase(step.phase)
    position = before.model_copy(update={"steps": (*before.steps, step)})
    if not step.fault:
        return _enter(workflow, position, workflow.following(phase), autonomy)
    earlier = [one.fault for one in before.steps[before.forgiven :] if one.phase == phase.name and one.fault]
    if step.fault.hopeless:
        return position.to("escalated", pause="hopeless")
    if not phase.retry_at:
        return position.to("escalated", pause="no_retry")
    if any(fault.fingerprint == step.fault.fingerprint for fault in earlier):
        return position.to("escalated", pause="repeated")
    if len(earlier) >= phase.max_retries:
        return position.to("escalated", pause="exhausted")
    return _enter(workflow, position, phase.retry_at, autonomy)


def approve(position: Position) -> Position:
    return position.to("running")


def stop(position: Position) -> Position:
    """An error that comes once the run has paused must not cost it an approval that it waits for."""
    return position.to("stopped") if position.state == "running" else position


def resume(position: Position, *, has_guidance: bool) -> Position:
    """Resuming never approves. With guidance, it sends back the work that waits for approval."""
    if position.pause == "approval":
        made = [step.phase for step in position.steps if step.kind in ("plan", "build")]
        return position.to("running", made[-1]) if has_guidance and made else position
    if position.state == "escalated":
        position = position.model_copy(update={"forgiven": len(position.steps)})
    return position if position.state == "done" else position.to("running")


def ahead(workflow: Workflow, position: Position) -> list[str]:
    """The phases that are left, if all of them pass."""
    names, name = [], position.phase
    while name != END:
        names.append(name)
        name = workflow.following(workflow.phase(name))
    return names


def _enter(workflow: Workflow, position: Position, name: str, autonomy: Collection[str]) -> Position:
    if name == END:
        return position.to("done", END)
    if _needs_approval(workflow.phase(name), position.steps[-1] if position.steps else None, autonomy):
        return position.to("waiting", name, "approval")
    return position.to("running", name)


def _needs_approval(phase: Phase, last: Step | None, autonomy: Collection[str]) -> bool:
    follows_plan = last is not None and last.kind == "plan" and not last.fault
    return (
        phase.approval
        or (follows_plan and not {"approve_plan", "supervised"}.isdisjoint(autonomy))
        or (phase.kind == "deploy" and not {"approve_deploy", "supervised"}.isdisjoint(autonomy))
    )
