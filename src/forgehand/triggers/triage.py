"""Ask the forge for the facts that the decision needs, and for no others."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from forgehand.config.schema import Settings
from forgehand.forges.events import Event, Ignored
from forgehand.forges.forge import Forge
from forgehand.forges.records import PullRequest
from forgehand.triggers.decision import Start, decide
from forgehand.triggers.facts import Facts, Need, Standing


@dataclass(frozen=True, slots=True)
class Triage:
    decision: Start | Ignored
    facts: Facts
    """All that was fetched, so that nobody asks twice."""


async def triage(
    event: Event,
    settings: Settings,
    forge: Forge,
    standing: Callable[[PullRequest], Awaitable[Standing]],
    facts: Facts | None = None,
) -> Triage:
    """`facts` is what the caller knows already, such as the pull request whose base gave the settings."""
    facts = facts or Facts()
    actor, subject = event.actor.login, event.subject
    while isinstance(decision := decide(event, settings, facts), Need):
        match decision:
            case Need.LOGIN:
                facts = replace(facts, login=await forge.login())
            case Need.PULL:
                facts = replace(facts, pull=await forge.pull(subject.number))
            case Need.FEEDBACK:
                facts = replace(facts, feedback=await forge.feedback(subject.number))
            case Need.ACCESS:
                facts = replace(facts, access=await forge.access(actor))
            case Need.IN_TEAM:
                facts = replace(
                    facts, in_team=await _in_any(forge, actor, settings.permissions.allowed_teams)
                )
            case Need.STANDING:
                assert facts.pull, "the state of the pull request is checked first"
                facts = replace(facts, standing=await standing(facts.pull))
            case Need.HAS_ANSWERED:
                authors = {comment.author for comment in await forge.comments(subject)}
                facts = replace(facts, has_answered=await forge.login() in authors)
    return Triage(decision, facts)


async def _in_any(forge: Forge, login: str, teams: tuple[str, ...]) -> bool:
    for team in teams:
        if await forge.in_team(login, team.removeprefix("@")):
            return True
    return False
