"""The settings of a CI job."""

from pydantic import Field

from forgehand.config.fields import Section


class Action(Section):
    fail_on_block: bool = Field(False, description="Fail the CI job when a finding blocks or a check fails.")
    max_memory_mb: int | None = Field(
        None,
        ge=1,
        description="The most memory for a CI run and its child processes. "
        "The container's and the machine's limits always apply.",
    )
