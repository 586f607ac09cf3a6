"""Who may start a run, and who may make forgehand write."""

from collections.abc import Iterable

from forgehand.config.schema import Permissions, Settings
from forgehand.forges.events import Event, Ignored
from forgehand.triggers.facts import Facts, Need, known

_FIX = "To trust them, add them to `permissions.allowed_users`, or their team to `permissions.allowed_teams`."


def among(name: str, names: Iterable[str]) -> bool:
    """Forges ignore the letter case of logins, and people write them with an `@`."""
    return name.casefold() in {other.removeprefix("@").casefold() for other in names}


def allows_writes(settings: Settings) -> bool:
    write = settings.permissions.write
    return settings.modes.implement.enabled if write is None else write


def refuse_actor(event: Event, permissions: Permissions, facts: Facts) -> Ignored | None:
    actor, allowed = event.actor, permissions.allowed_associations
    if "none" in allowed or actor.association in allowed or among(actor.login, permissions.allowed_users):
        return None
    writers_allowed = "collaborator" in allowed
    if writers_allowed and _branch_vouches(event, facts):
        return None
    access = known(facts.access, Need.ACCESS)
    if access.association in allowed or (writers_allowed and access.can_write):
        return None
    if _in_team(permissions, facts):
        return None
    if access.association is None and actor.association is None:
        return Ignored("actor_unverified", f"The forge would not say what `{actor.login}` may do. {_FIX}")
    return Ignored(
        "actor_not_allowed",
        f"`{actor.login}` is not among `permissions.allowed_associations` ({', '.join(allowed)}). {_FIX}",
    )


def refuse_writer(event: Event, permissions: Permissions, facts: Facts) -> Ignored | None:
    actor = event.actor
    if actor.association == "owner" or among(actor.login, permissions.allowed_users):
        return None
    can_write = known(facts.access, Need.ACCESS).can_write
    if can_write or (can_write is None and actor.seems_writer and _branch_vouches(event, facts)):
        return None
    if _in_team(permissions, facts):
        return None
    if can_write is None:
        return Ignored(
            "writer_unverified", f"The forge would not say whether `{actor.login}` can write. {_FIX}"
        )
    return Ignored("no_write_access", f"`{actor.login}` cannot write to this repository. {_FIX}")


def _in_team(permissions: Permissions, facts: Facts) -> bool:
    return bool(permissions.allowed_teams) and known(facts.in_team, Need.IN_TEAM)


def _branch_vouches(event: Event, facts: Facts) -> bool:
    """Only a writer can push to a branch of the repository itself.

    A reader can open a pull request from a branch that someone else pushed, though, and anyone can comment
    on it. So the branch speaks for a person other than its pusher only while the payload raises no doubt.
    """
    if not event.subject.is_pull:
        return False
    pull = known(facts.pull, Need.PULL)
    if pull.from_outside:
        return False
    if event.action == "pushed":
        return True
    actor = event.actor
    if actor.seems_writer is False or actor.association in {"contributor", "none"}:
        return False
    if event.remark is None:
        # Besides the author, only someone with rights over pull requests can reopen one or mark it ready.
        return True
    return bool(actor.seems_writer) and among(actor.login, [pull.author])
