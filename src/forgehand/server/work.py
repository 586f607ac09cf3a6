"""What a delivery asks for. The queue keeps this in place of the payload."""

from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from forgehand.forges.events import Event
from forgehand.forges.pushes import Push
from forgehand.forges.records import Repo
from forgehand.result import Record


class EventWork(Record):
    kind: Literal["event"] = "event"
    event: Event


class PushWork(Record):
    kind: Literal["push"] = "push"
    push: Push


class RevisionWork(Record):
    kind: Literal["revision"] = "revision"
    number: int
    instructions: str = ""


class ManualPullWork(Record):
    kind: Literal["manual_pull"] = "manual_pull"
    repo: Repo
    number: int
    instructions: str


class ManualCommitWork(Record):
    kind: Literal["manual_commit"] = "manual_commit"
    repo: Repo
    revision: str
    base: str | None
    instructions: str


Work = EventWork | PushWork | RevisionWork | ManualPullWork | ManualCommitWork

_WORK: TypeAdapter[Work] = TypeAdapter(Annotated[Work, Field(discriminator="kind")])


def read_work(document: str) -> Work:
    return _WORK.validate_json(document)
