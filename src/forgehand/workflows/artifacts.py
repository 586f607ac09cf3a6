"""What a model hands on from each kind of phase."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from posixpath import normpath

from pydantic import Field, create_model

from forgehand.authoring.custom import fitting
from forgehand.authoring.request import Proposal, Reply
from forgehand.workflows.definition import Phase, Workflow
from forgehand.workflows.machine import Position


class Intent(Reply):
    assumptions: list[str] = Field([], max_length=20, description="What you took the request to mean.")


class Plan(Reply):
    files: list[str] = Field([], max_length=200, description="Each path to add, change or delete.")
    acceptance: list[str] = Field([], max_length=20, description="Checks that will show the work is done.")
    removes_tests: list[str] = Field(
        [], max_length=50, description="Test files that must lose tests, as the request ends what they test."
    )


class BindingPlan(Plan):
    files: list[str] = Field(
        min_length=1, max_length=200, description="Each path to add, change or delete. No other may change."
    )


_SUBMISSIONS: dict[str, type[Reply]] = {"intent": Intent, "plan": Plan, "build": Proposal}


def submission_of(workflow: Workflow, phase: Phase) -> type[Reply]:
    binds = phase.kind == "plan" and any(one.scope == "send_back" for one in workflow.phases)
    base, schema = BindingPlan if binds else _SUBMISSIONS.get(phase.kind, Reply), phase.gate.json_schema
    return base if schema is None else create_model("Output", __base__=base, output=(fitting(schema), ...))


def plan_of(position: Position) -> Plan | None:
    step = position.latest("plan")
    return Plan.model_validate(step.artifact) if step else None


def outside(paths: Sequence[str], named: Sequence[str]) -> list[str]:
    """The paths that no name covers. A name is a file, a folder or a glob."""
    patterns = [normpath(name.strip()) for name in named]
    return [
        path
        for path in paths
        if not any(f"{path}/".startswith(f"{one}/") or fnmatchcase(path, one) for one in patterns)
    ]
