"""A phase's own agent and shell, which hold it to its tools."""

from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from forgehand.agents.brief import Agent, Answer, Brief, Submission
from forgehand.agents.choice import open_agent
from forgehand.authoring.shell import Shell
from forgehand.config.schema import ModelOverrides, Settings
from forgehand.failures import ForgehandError
from forgehand.models.spec import ModelSpec
from forgehand.runs.run import Run
from forgehand.sandbox import Outcome
from forgehand.tasks.host import Host
from forgehand.workflows import policy
from forgehand.workflows.definition import Phase


def settings_of(phase: Phase, settings: Settings) -> Settings:
    if phase.model in (None, settings.model):
        return settings
    if "model" in settings.governance.locked:
        message = f"The phase `{phase.name}` names a `model`, but `governance.locked` locks that key."
        raise ForgehandError("invalid_workflow", message, next_step="Remove the phase's `model`.")
    # The price and the window at the top of the settings are those of the main model.
    return settings.model_copy(update={**dict(ModelOverrides()), "model": phase.model})


class PhaseHost(Host):
    def __init__(self, host: Host, phase: Phase, note: Callable[[str], None]) -> None:
        """`note` hears of each denial."""
        super().__init__(host.env, lambda doing, *_: host.progress(f"{phase.name}: {doing}"))
        self.store, self.redact = host.store, host.redact
        self._phase, self._note = phase, note

    @asynccontextmanager
    async def agent(self, run: Run, models: Sequence[ModelSpec], settings: Settings) -> AsyncIterator[Agent]:
        def record(entry: dict[str, Any]) -> None:
            run.record({"phase": self._phase.name, **entry})

        async with open_agent(
            models, run.budget, settings, self.env, redact=self.redact, record=record, note=run.note
        ) as agent:
            yield _Confined(agent, self._phase, self._note)


@dataclass(frozen=True, slots=True)
class _Confined:
    agent: Agent
    phase: Phase
    note: Callable[[str], None]

    async def run(self, brief: Brief[Submission]) -> Answer[Submission]:
        permits = partial(policy.permits, self.phase)
        tools = [tool for tool in brief.tools if permits(tool.name)]
        return await self.agent.run(replace(brief, tools=tools, admits=permits, denial=self._denial))

    def _denial(self, tool: str) -> str | None:
        if denial := policy.denial(self.phase, tool):
            self.note(denial)
        return denial


class PhaseShell(Shell):
    """The run's one sandbox, with its ports. With a `denial`, the work tree is mounted read-only."""

    def __init__(self, shell: Shell, ports: range, denial: str | None, note: Callable[[str], None]) -> None:
        self._shell, self._denial, self._note = shell, denial, note
        self._env = {"FORGEHAND_PORT_FIRST": str(ports[0]), "FORGEHAND_PORT_LAST": str(ports[-1])}

    async def before_edit(self) -> None:
        await self._shell.before_edit()

    def take_news(self) -> list[str]:
        return self._shell.take_news()

    async def run(
        self, command: str, *, env: Mapping[str, str] | None = None, writable: bool = True
    ) -> Outcome:
        outcome = await self._shell.run(
            command, env={**self._env, **(env or {})}, writable=writable and not self._denial
        )
        if not (self._denial and "read-only file system" in outcome.output.lower()):
            return outcome
        self._note(self._denial)
        return replace(outcome, output=f"{outcome.output.rstrip()}\n{self._denial}")
