"""The settings of the modes that write changes."""

from pydantic import Field

from forgehand.config.fields import Section, Texts


class Rounds(Section):
    enabled: bool = Field(
        True, description="Whether a review of forgehand's own pull request starts a round unasked."
    )


class Verification(Section):
    commands: Texts = Field((), description="Commands that check a change before it is committed.")


class Implement(Section):
    label: str = Field("forgehand:implement", description="A label that hands an issue to forgehand.")
    rounds: Rounds = Field(default_factory=Rounds)
    verify: Verification = Field(default_factory=Verification)


class Memory(Section):
    enabled: bool = Field(
        False, description="Offer `/forgehand remember`, and obey the rules in `.forgehand/memory/`."
    )
