"""Proving a finding with a test that passes before the change and fails after it."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field

from forgehand.agents.brief import Agent, Brief, Tool
from forgehand.authoring.shell import Shell
from forgehand.failures import ForgehandError
from forgehand.result import Proof
from forgehand.sandbox import Outcome
from forgehand.templating import render
from forgehand.vcs.paths import REGULAR
from forgehand.workspace.files import File, Files, accessing

_OUTPUT_CHARACTERS = 2_000
_NO_VERDICT = (0, 126, 127)
"""Success, and the shell's codes for a command that it could not start."""


class Experiment(BaseModel):
    path: str = Field(description="A file that does not exist yet.")
    content: str = Field(max_length=20_000)
    command: str = Field(description="Runs only this test, from the repository's root.")


class Attempt(BaseModel):
    test: Experiment | None


@dataclass(frozen=True, slots=True)
class Copy:
    """One revision on disk, in its sandbox."""

    files: Files
    shell: Shell

    async def run(self, test: Experiment) -> Outcome:
        await self.shell.before_edit()
        with accessing(test.path):
            path = self.files.resolve(test.path)
            if self.files.read(path):
                raise ValueError(f"{test.path} exists. A proof goes in a new file.")
            self.files.write(path, File(REGULAR, test.content.encode(errors="replace")))
        try:
            return await self.shell.run(test.command)
        finally:
            with accessing(test.path):
                if self.files.read(path):
                    self.files.delete(path)


class Prover:
    def __init__(self, agent: Agent, tools: Sequence[Tool[Any]], before: Copy, after: Copy) -> None:
        purpose = "Run a test before and after the change, in a sandbox."
        self._tools = [*tools, Tool("try_test", purpose, Experiment, self._try)]
        self._agent = agent
        self._copies = (before, after)
        self._in_use = asyncio.Lock()

    async def prove(self, name: str, claim: str) -> Proof | None:
        """The model's word counts for nothing: forgehand runs the test itself, twice, to rule out chance."""
        answer = await self._agent.run(
            Brief(name, render(__package__, "prover.md"), claim, Attempt, self._tools)
        )
        if (test := answer.submission.test) is None:
            return None
        for _ in range(2):
            try:
                before, after = await self._run(test)
            except (ValueError, ForgehandError):
                return None
            if before.exit_code or after.exit_code in _NO_VERDICT:
                return None
        return Proof(
            path=test.path, test=test.content, command=test.command, output=after.output[-_OUTPUT_CHARACTERS:]
        )

    async def _try(self, test: Experiment) -> str:
        outcomes = zip(("Before", "After"), await self._run(test), strict=True)
        told = [
            f"{when} the change: exit code {o.exit_code}.\n{o.output[-_OUTPUT_CHARACTERS:]}"
            for when, o in outcomes
        ]
        return "\n\n".join([*self._copies[1].shell.take_news(), *told])

    async def _run(self, test: Experiment) -> list[Outcome]:
        async with self._in_use:
            return [await copy.run(test) for copy in self._copies]
