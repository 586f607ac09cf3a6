"""An agent at work in a workspace: it edits, forgehand verifies, and a failure goes back."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Generic

from forgehand.agents.brief import Agent, Answer, Brief, Submission, Tool
from forgehand.agents.guidance import Guidance
from forgehand.agents.skills import find_skills, skill_tool
from forgehand.authoring.material import prompt
from forgehand.authoring.shell import Shell
from forgehand.authoring.tools import WorkTools
from forgehand.authoring.verifier import verify
from forgehand.config.schema import Settings
from forgehand.failures import ForgehandError
from forgehand.models.budget import Budget
from forgehand.models.spec import ModelSpec
from forgehand.progress import Progress
from forgehand.result import Check
from forgehand.vcs.change import Change
from forgehand.vcs.paths import inside
from forgehand.workspace import Workspace

_MAX_ROOM = 60_000


@dataclass(frozen=True, slots=True)
class Assignment(Generic[Submission]):
    name: str
    task: str
    """The mode's part of the instructions."""
    prompt: str
    submission: type[Submission]
    paths: Sequence[str] = ()
    """Files that it concerns, whose folders may have instructions of their own."""
    tools: Collection[str] | None = None
    """By name. None gives all."""
    more_tools: Sequence[Tool[Any]] = ()
    checks: Sequence[str] = ()
    """Commands that a change should pass."""
    objection: Callable[[Submission], Awaitable[str | None]] | None = None
    read_prose: Callable[[str], Submission | None] | None = None

    def admits(self, tool: str) -> bool:
        return self.tools is None or tool in self.tools


@dataclass
class Bench:
    agent: Agent
    model: ModelSpec
    settings: Settings
    budget: Budget
    workspace: Workspace
    shell: Shell
    tools: WorkTools
    change: Change
    """What the workspace differed by from its base, whose tree gives instructions, skills and memory."""
    progress: Progress
    references: Sequence[Path] = ()
    checks: Sequence[Check] = field(default=(), init=False)
    """As they last ran."""
    cut_short: ForgehandError | None = field(default=None, init=False)
    """The limit that ended a conversation before the agent was done."""
    _verified_at: int = field(default=0, init=False)

    @property
    def room(self) -> int:
        """Characters for each of a prompt's large parts. Together they take under half of the window."""
        return min(self.model.context_window // 2, _MAX_ROOM)

    async def has_changes(self) -> bool:
        workspace = self.workspace
        is_merged = workspace.head != workspace.pushed or bool(workspace.conflicts)
        return is_merged or (self.tools.touches > 0 and bool(await asyncio.to_thread(workspace.changes)))

    async def work(self, assignment: Assignment[Submission]) -> Answer[Submission]:
        """One conversation, with a fresh context. Afterwards `checks` speaks of the files as they stand."""

        async def objection(submission: Submission) -> str | None:
            if assignment.objection and (complaint := await assignment.objection(submission)):
                return complaint
            # To submit again with nothing changed is to say that the failure cannot be fixed.
            is_news = await self.verify(assignment.checks)
            failed = [check for check in self.checks if check.failed]
            if not (is_news and failed):
                return None
            self.progress("Fixing a failed check")
            complaint = prompt("failed_checks.md", checks=failed, room=self.room // 4)
            return "\n".join([complaint, *self.shell.take_news()])

        instructions, tools = await asyncio.to_thread(self._equipment, assignment)
        name, submission, read_prose = assignment.name, assignment.submission, assignment.read_prose
        answer = await self.agent.run(
            Brief(
                name,
                instructions,
                assignment.prompt,
                submission,
                tools,
                objection,
                read_prose,
                assignment.admits,
            )
        )
        self.cut_short = self.cut_short or answer.cut_short
        await self.verify(assignment.checks)
        return answer

    async def verify(self, commands: Sequence[str]) -> bool:
        """Run the commands, unless no file can have changed since they last ran. Returns whether they ran."""
        if not commands or self._verified_at == self.tools.touches:
            return False
        self._verified_at, self.checks = self.tools.touches, ()
        if await self.has_changes():
            self.progress("Running the checks")
            self.checks = await verify(commands, self.workspace, self.shell, self.budget)
        return True

    def _equipment(self, assignment: Assignment[Any]) -> tuple[str, list[Tool[Any]]]:
        trusted = self.change.trusted
        skills = find_skills(trusted)
        offered = [*self.tools.all(), *([skill_tool(trusted, skills)] if skills else [])]
        tools = [tool for tool in offered if assignment.admits(tool.name)]
        guidance = Guidance(trusted, memory=self.settings.memory.enabled)
        given = guidance.for_paths(assignment.paths)
        instructions = prompt(
            "instructions.md",
            task=assignment.task,
            settings=self.settings,
            tools=[tool.name for tool in tools],
            checks=assignment.checks,
            references=self.references,
            guidance=given,
            skills=skills,
            room=self.room * 2 // 3,
        )
        shown = set(given)
        guided = (_guided(tool, guidance, shown, self.room // 4) for tool in tools)
        return instructions, [*guided, *assignment.more_tools]


def _guided(tool: Tool[Any], guidance: Guidance, shown: set[str], room: int) -> Tool[Any]:
    """The first use of a file also brings the instructions of its folders."""

    async def run(arguments: Any) -> str:
        result = await tool.run(arguments)
        found = await asyncio.to_thread(guidance.for_paths, [inside(arguments.path) or ""])
        new = {path: text for path, text in found.items() if path not in shown}
        shown.update(new)
        return f"{result}\n\n{prompt('guidance.md', guidance=new, room=room)}" if new else result

    return replace(tool, run=run) if "path" in tool.arguments.model_fields else tool
