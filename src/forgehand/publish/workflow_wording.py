"""Where a workflow stands, in plain words."""

from forgehand.result import WorkflowRun


def headline(workflow: WorkflowRun) -> str:
    if workflow.waits_for == "approval":
        return f"Waiting for approval before {workflow.ahead[0]}"
    return "Waiting for the pull request's checks" if workflow.waits_for else "Done"


def plan_to_approve(workflow: WorkflowRun) -> dict[str, list[str]]:
    """The lists of the artifact that a person is asked to approve, by their headings."""
    is_asked = workflow.waits_for == "approval" and workflow.steps
    artifact = workflow.artifacts.get(workflow.steps[-1].phase, {}) if is_asked else {}
    headings = {"files": "Files", "acceptance": "Acceptance", "removes_tests": "Tests to remove"}
    return {heading: artifact[key] for key, heading in headings.items() if artifact.get(key)}
