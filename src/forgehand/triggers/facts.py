"""What a decision may have to know beyond the event. Each fact costs a call, so it is asked for late."""

from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Literal, TypeVar

from forgehand.forges.records import Access, Feedback, PullRequest

T = TypeVar("T")
Standing = Literal["unreviewed", "blocked", "clear"]


@dataclass(frozen=True, slots=True)
class Facts:
    """None means not asked yet."""

    login: str | None = None
    """forgehand's own."""
    pull: PullRequest | None = None
    feedback: Feedback | None = None
    access: Access | None = None
    """The actor's."""
    in_team: bool | None = None
    """The forge confirms that the actor is in one of `permissions.allowed_teams`."""
    standing: Standing | None = None
    """Whether forgehand has reviewed the pull request, and if so whether its request for changes stands."""
    has_answered: bool | None = None
    """forgehand has commented on the issue before."""
    chosen: str | None = None
    """`review`, `implement` or `mention`: what a model made of a command that has no keyword."""


class Need(StrEnum):
    """The field of `Facts` without which there is no decision."""

    LOGIN = auto()
    PULL = auto()
    FEEDBACK = auto()
    ACCESS = auto()
    IN_TEAM = auto()
    STANDING = auto()
    HAS_ANSWERED = auto()


class Unknown(Exception):
    def __init__(self, need: Need) -> None:
        self.need = need


def known(fact: T | None, need: Need) -> T:
    """Lets a rule read as if every fact were there. `decide` turns the exception into its answer."""
    if fact is None:
        raise Unknown(need)
    return fact
