"""What can be turned away before any settings are loaded."""

from forgehand.forges.events import Event, Ignored

EMPTY_REVIEW = Ignored("empty_review", "The review has no text and requests no changes.")


def screen(event: Event) -> Ignored | None:
    """Edits and unhandled actions never get this far: `parse_event` has already said why."""
    if event.actor.is_bot:
        return Ignored("bot_actor", f"`{event.actor.login}` is a bot, and bots never start a run.")
    says_nothing = event.remark is not None and not event.remark.text.strip()
    if says_nothing and event.verdict in {"approve", "comment"} and not event.vague:
        return EMPTY_REVIEW
    return None
