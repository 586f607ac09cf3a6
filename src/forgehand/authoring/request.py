"""The modes that one conversation finishes: answering, implementing and remembering."""

from dataclasses import dataclass

from pydantic import BaseModel, Field

from forgehand.agents.brief import Brief
from forgehand.authoring.bench import Assignment, Bench
from forgehand.authoring.material import Background, Topic, prompt


@dataclass(frozen=True, slots=True)
class Request:
    words: str
    background: Background | None = None
    topic: Topic | None = None
    """The conversation that the words are in."""

    @property
    def paths(self) -> list[str]:
        return [
            *(self.background.paths if self.background else ()),
            *([self.topic.path] if self.topic else ()),
        ]

    def prompt(self, room: int, default: str) -> str:
        """`default` stands in where there are no words."""
        values = {"words": self.words, "background": self.background, "topic": self.topic}
        return prompt("request.md", room=room, default=default, **values)


class Reply(BaseModel):
    summary: str = Field(min_length=1)


class Proposal(Reply):
    title: str = ""


class Rule(BaseModel):
    title: str = Field(min_length=1, max_length=100)
    rule: str = Field(min_length=1, max_length=800)


async def answer(bench: Bench, request: Request, *, may_change: bool) -> Proposal:
    settings = bench.settings
    memory = settings.trigger_phrase if settings.memory.enabled and request.background else None
    assignment = Assignment(
        "mention",
        prompt("mention.md", may_change=may_change, memory=memory),
        request.prompt(bench.room, "You were called without a question. Answer what was last said."),
        Proposal if may_change else Reply,
        request.paths,
        checks=settings.implement.verify.commands if may_change else (),
        read_prose=None if may_change else lambda text: Reply(summary=text),
    )
    return Proposal(**(await bench.work(assignment)).submission.model_dump())


async def implement(bench: Bench, request: Request) -> Proposal:
    assignment = Assignment(
        "implement",
        prompt("implement.md"),
        request.prompt(bench.room, "Implement the issue."),
        Proposal,
        checks=bench.settings.implement.verify.commands,
    )
    return (await bench.work(assignment)).submission


async def write_rule(bench: Bench, request: Request) -> Rule:
    words = request.prompt(bench.room, "Remember the correction above.")
    brief = Brief("remember", prompt("remember.md"), words, Rule, admits=lambda tool: False)
    return (await bench.agent.run(brief)).submission
