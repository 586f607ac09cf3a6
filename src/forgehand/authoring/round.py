"""A feedback round: every conversation gets exactly one outcome, however many there are."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_args

from pydantic import BaseModel, Field, create_model

from forgehand.authoring.bench import Assignment, Bench
from forgehand.authoring.declining import rests_on_style
from forgehand.authoring.material import Background, Said, Topic, prompt
from forgehand.authoring.request import Proposal
from forgehand.config.custom import ReadingTool
from forgehand.failures import ForgehandError
from forgehand.result import Resolution
from forgehand.templating import plural

_MOST_AT_ONCE = 25
_TOKENS_FOR_A_REPLY = 120
_CLAIMS_AN_EDIT = ("fixed", "partly_done")


@dataclass(frozen=True, slots=True)
class Round:
    background: Background
    topics: Sequence[Topic]
    reviews: Sequence[Said] = ()
    earlier_reviews: Sequence[Said] = ()
    checks: Sequence[tuple[str, str]] = ()
    """Each failing one's name, and the end of its log."""
    words: str = ""
    landed: bool = False
    """An interrupted run has already pushed this round's commit."""


class Outcome(BaseModel):
    id: str
    outcome: Resolution
    reply: str = Field(min_length=1)

    @property
    def is_unfounded(self) -> bool:
        return self.outcome == "declined" and (not self.reply.strip() or rests_on_style(self.reply))


class _Report(Proposal):
    outcomes: Sequence[Outcome] = ()


@dataclass(frozen=True, slots=True)
class Worked:
    title: str
    summary: str
    outcomes: Sequence[Outcome | None]
    """In the order of the topics. None for one that the agent never got to."""


async def work_round(bench: Bench, round: Round) -> Worked:
    """The conversations are taken in parts that fit the model, one after another on the same files."""
    texts = {
        f"c{number}": prompt("conversation.md", topic=topic, room=min(bench.room // 2, 8_000))
        for number, topic in enumerate(round.topics, 1)
    }
    most = max(min(_MOST_AT_ONCE, bench.model.max_output_tokens // _TOKENS_FOR_A_REPLY - 2), 1)
    parts = list(_parts(texts, most, bench.room))
    paths = dict(zip(texts, (topic.path for topic in round.topics), strict=True))
    reports: list[_Report] = []
    outcomes: dict[str, Outcome] = {}
    for number, part in enumerate(parts, 1):
        bench.progress("Working through the feedback", number - 1, len(parts))
        concerned = [*round.background.paths, *(paths[id] for id in part)]
        try:
            answer = await bench.work(_assignment(bench, round, part, concerned, number, len(parts)))
        except ForgehandError as error:
            if not reports:
                raise
            bench.cut_short = error  # What the earlier parts did is still worth having.
            break
        reports.append(answer.submission)
        given = answer.submission.outcomes
        outcomes |= {entry.id: entry for entry in given if entry.id in part and not entry.is_unfounded}
    await bench.verify(bench.settings.implement.verify.commands)
    if (missed := len(texts) - len(outcomes)) and not bench.cut_short:
        message = f"The model gave no valid outcome for {plural(missed, 'conversation')}, though it was asked again."
        bench.cut_short = ForgehandError("conversations_missed", message)
    summary = "\n\n".join(dict.fromkeys(report.summary for report in reports))
    return Worked(reports[0].title if len(parts) == 1 else "", summary, [outcomes.get(id) for id in texts])


def settled(outcome: Outcome | None, *, is_committed: bool, is_edited: bool) -> tuple[Resolution, str]:
    """What the reviewer is told. Whatever the model said, nothing is fixed without a commit."""
    if outcome is None:
        return "needs_clarification", prompt("missed.md")
    if outcome.outcome not in _CLAIMS_AN_EDIT or is_committed:
        return outcome.outcome, outcome.reply
    text = prompt("not_committed.md", reply=outcome.reply, is_edited=is_edited)
    return "partly_done" if is_edited else "needs_clarification", text


def _parts(texts: Mapping[str, str], most: int, room: int) -> Iterator[dict[str, str]]:
    part: dict[str, str] = {}
    for id, text in texts.items():
        if part and (len(part) == most or sum(map(len, part.values())) + len(text) > room):
            yield part
            part = {}
        part[id] = text
    yield part


def _assignment(
    bench: Bench, round: Round, part: Mapping[str, str], paths: Sequence[str], number: int, count: int
) -> Assignment[_Report]:
    async def objection(report: _Report) -> str | None:
        given = [entry.id for entry in report.outcomes]
        if wrong := [id for id in part if given.count(id) != 1]:
            return f"Each conversation needs exactly one outcome, and these have not: {', '.join(wrong)}."
        if unfounded := [entry.id for entry in report.outcomes if entry.is_unfounded]:
            return prompt("unfounded.md", ids=unfounded)
        claimed = [entry.id for entry in report.outcomes if entry.outcome in _CLAIMS_AN_EDIT]
        if claimed and not (round.landed or await bench.has_changes()):
            return f"No file has changed, so {', '.join(claimed)} cannot be fixed. Edit, or give another outcome."
        return None

    return Assignment(
        f"round, part {number}" if count > 1 else "round",
        prompt("round.md"),
        prompt("feedback.md", round=round, conversations=part, is_first=number == 1, room=bench.room),
        _report_on(list(part)),
        paths,
        tools=get_args(ReadingTool) if round.landed else None,
        checks=bench.settings.implement.verify.commands if number == count else (),
        objection=objection,
    )


def _report_on(ids: list[Any]) -> type[_Report]:
    if not ids:
        return _Report
    # Not a Literal, which would make a `const` of a single id.
    outcome = create_model("Outcome", __base__=Outcome, id=(str, Field(json_schema_extra={"enum": ids})))
    return create_model("Report", __base__=_Report, outcomes=(list[outcome], ...))
