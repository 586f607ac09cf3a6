"""The settings that all phased workflows share."""

from typing import Annotated, Literal

from pydantic import Field

from forgehand.config.fields import AnyCase, Section

Autonomy = Annotated[Literal["full", "approve_plan", "approve_deploy", "supervised"], AnyCase]


class Workflows(Section):
    autonomy: Autonomy = Field(
        "full",
        description="Where a person approves, besides where the workflow itself asks. `supervised` is both places.",
    )
    label_prefix: str = Field(
        "forgehand:workflow:", min_length=1, description="A label of this and a workflow's name starts it."
    )
    timeout_minutes: float = Field(
        60, gt=0, description="The working time of a workflow that sets none. Waiting does not count."
    )
    checks_start_seconds: float = Field(
        20,
        ge=0,
        description="How long Monitor waits for a first check, before it concludes that there is no CI.",
    )
    checks_minutes: float = Field(
        30, ge=0, description="How long Monitor watches running checks, before it leaves the run waiting."
    )
