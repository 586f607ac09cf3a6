"""The settings of the modes that write changes."""

from pydantic import Field

from forgehand.config.fields import Section


class Rounds(Section):
    enabled: bool = Field(
        True, description="Whether a review of forgehand's own pull request starts a round unasked."
    )


class Implement(Section):
    label: str = Field("forgehand:implement", description="A label that hands an issue to forgehand.")
    rounds: Rounds = Field(default_factory=Rounds)
