"""What an event asks for, whoever sent it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from forgehand.config.plugins import installed_modes
from forgehand.config.schema import Settings
from forgehand.forges.events import Event, Ignored, Remark
from forgehand.forges.records import Feedback, PullRequest, Thread
from forgehand.triggers.authority import among
from forgehand.triggers.command import Command, find_command, plainly_asks_for_review
from forgehand.triggers.facts import Facts, Need, known
from forgehand.triggers.screen import EMPTY_REVIEW

Mode = Literal["review", "mention", "implement", "round", "remember", "custom", "workflow"]

OWNED_MARKER = "<!-- forgehand:owned -->"
BRANCH_PREFIX = "forgehand/"


@dataclass(frozen=True, slots=True)
class Request:
    mode: Mode | None
    explicit: bool = False
    command: Command | None = None
    remark: Remark | None = None


def read_request(event: Event, settings: Settings, facts: Facts) -> Request | Ignored:
    if event.subject.is_pull and event.remark is None:
        return Request("review")
    remarks = []
    for remark in _remarks(event, facts):
        if command := find_command(remark.text, settings.trigger_phrase, _keywords(settings)):
            return Request(_mode(command, event, facts), True, command, remark)
        remarks.append(remark)
    if event.subject.is_pull:
        return _round(event, remarks, settings, facts)
    return _hand_over(event, settings, facts)


def owns(pull: PullRequest, login: str) -> bool:
    """Anyone can copy the marker or the prefix, so neither counts without the authorship."""
    marked = OWNED_MARKER in pull.body or pull.head_branch.startswith(BRANCH_PREFIX)
    return marked and among(login, [pull.author])


def thread_of(remark: Remark, facts: Facts) -> Thread | None:
    if remark.inline is False:
        return None
    threads = known(facts.feedback, Need.FEEDBACK).threads
    return next((t for t in threads if any(c.id == remark.comment_id for c in t.comments)), None)


def _keywords(settings: Settings) -> Iterator[str]:
    """One at a time, so that installed packages are searched only for a command that needs it."""
    yield from ("review", "implement", *["remember"] * settings.memory.enabled, *settings.custom_modes)
    yield from ("workflow", "approve", "resume")
    yield from installed_modes()


def _mode(command: Command, event: Event, facts: Facts) -> Mode | None:
    is_pull = event.subject.is_pull
    match command.keyword or facts.chosen:
        case "review":
            return "review"
        case "implement":
            return "round" if is_pull else "implement"
        case "remember":
            return "remember"
        case "workflow" | "approve" | "resume" if command.keyword:
            return "workflow"
        case _ if command.keyword:
            return "custom"
        case None if is_pull and plainly_asks_for_review(command.steering):
            return "review"
        case None if not command.bare:
            return None
    return "mention"


def _remarks(event: Event, facts: Facts) -> list[Remark]:
    if event.remark is None:
        return []
    if event.action == "reviewed" and event.vague:
        return _whole_review(event, event.remark, known(facts.feedback, Need.FEEDBACK))
    return [event.remark]


def _whole_review(event: Event, body: Remark, feedback: Feedback) -> list[Remark]:
    """The body and the inline comments of a review that was delivered without them and without its id."""
    alike = [
        review.id
        for review in feedback.reviews[: event.reviews_so_far]
        if (review.author, review.verdict, review.body) == (event.actor.login, event.verdict, body.text)
    ]
    if not alike:
        return [body]
    # Later replies in these conversations come as events of their own.
    firsts = [thread.comments[0] for thread in feedback.threads if thread.review_id == alike[-1]]
    return [replace(body, review_id=alike[-1]), *(Remark(c.body, c.id, True, alike[-1]) for c in firsts)]


def _round(event: Event, remarks: list[Remark], settings: Settings, facts: Facts) -> Request | Ignored:
    first, is_review = remarks[0], event.action == "reviewed"
    if not is_review and first.inline is False:
        return _no_trigger(settings)
    if is_review and event.verdict != "request_changes" and not any(r.text.strip() for r in remarks):
        return EMPTY_REVIEW
    if not owns(known(facts.pull, Need.PULL), known(facts.login, Need.LOGIN)):
        return _no_trigger(settings)
    if first.inline is None and thread_of(first, facts) is None:
        return _no_trigger(settings)
    if not settings.implement.rounds.enabled:
        return Ignored(
            "rounds_disabled",
            f"`implement.rounds.enabled` is false. Ask with `{settings.trigger_phrase} implement`.",
        )
    return Request("round", remark=first)


def _hand_over(event: Event, settings: Settings, facts: Facts) -> Request | Ignored:
    labelled = settings.implement.label.casefold() in {label.casefold() for label in event.labels}
    workflow = _labelled_workflow(event, settings)
    if not (labelled or workflow) and not (
        event.assignees and among(known(facts.login, Need.LOGIN), event.assignees)
    ):
        if event.remark:
            return _no_trigger(settings)
        return Ignored(
            "no_trigger",
            f"The issue was neither assigned to forgehand nor given the label `{settings.implement.label}`.",
        )
    if event.vague and known(facts.has_answered, Need.HAS_ANSWERED):
        command = f"workflow {workflow}" if workflow else "implement"
        return Ignored(
            "already_handled",
            "The forge does not say which label or assignee is new, and forgehand has answered on this "
            f"issue before. Ask with `{settings.trigger_phrase} {command}`.",
        )
    return (
        Request("workflow", True, Command("workflow", workflow)) if workflow else Request("implement", True)
    )


def _labelled_workflow(event: Event, settings: Settings) -> str | None:
    prefix, labels = settings.workflows.label_prefix.casefold(), map(str.casefold, event.labels)
    return next((label.removeprefix(prefix) for label in labels if label.startswith(prefix)), None)


def _no_trigger(settings: Settings) -> Ignored:
    return Ignored("no_trigger", f"The text has no `{settings.trigger_phrase}` outside quotes and code.")
