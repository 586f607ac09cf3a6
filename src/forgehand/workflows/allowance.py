"""How much time and money a workflow has left."""

from forgehand.config.schema import Limits, Settings
from forgehand.workflows.checkpoints import Checkpoint
from forgehand.workflows.definition import Workflow

_NO_TIME = 1e-9
"""Zero would mean no limit."""


def minutes_of(workflow: Workflow, settings: Settings) -> tuple[float, str]:
    """Its working time, and the key that decides it. The default for a single run is too short to bind it."""
    own = workflow.limits.timeout_minutes
    limits = [(own, "the workflow's `limits.timeout_minutes`")] if own else []
    for section, name in ((settings.workflows, "workflows"), (settings.limits, "limits")):
        if "timeout_minutes" in section.model_fields_set and section.timeout_minutes:
            limits.append((section.timeout_minutes, f"`{name}.timeout_minutes`"))
    return min(limits, default=(settings.workflows.timeout_minutes, "`workflows.timeout_minutes`"))


def allowance(workflow: Workflow, settings: Settings, checkpoint: Checkpoint, run_id: str) -> Limits:
    """The limits of one run's budget, which starts from what that run itself has spent."""
    others = [usage for id, usage in checkpoint.usage.items() if id != run_id]
    limits = settings.limits
    dollars = min(limits.max_cost_usd, workflow.limits.max_cost_usd or limits.max_cost_usd)
    left = {
        "timeout_minutes": max(minutes_of(workflow, settings)[0] - checkpoint.seconds / 60, _NO_TIME),
        "max_cost_usd": max(dollars - sum(usage.cost_usd for usage in others), 0),
        "max_tokens": max(limits.max_tokens - sum(one.input_tokens + one.output_tokens for one in others), 0),
    }
    return limits.model_copy(update=left)
