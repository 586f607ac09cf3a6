"""A phase's own agent and shell, which hold it to its tools."""

from collections.abc import AsyncIterator, Callable, Sequence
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
from forgehand.secrets.masking import mask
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
            is_known = entry["kind"] == "tool_call" and entry.get("tool") in policy.KNOWN
            if is_known and (denial := policy.denial(self._phase, entry["tool"])):
                self._note(denial)

        async with open_agent(
            models, run.budget, settings, self.env, redact=self.redact, record=record, note=run.note
        ) as agent:
            yield _Confined(agent, partial(policy.permits, self._phase))


@dataclass(frozen=True, slots=True)
class _Confined:
    agent: Agent
    permits: Callable[[str], bool]

    async def run(self, brief: Brief[Submission]) -> Answer[Submission]:
        tools = [tool for tool in brief.tools if self.permits(tool.name)]
        return await self.agent.run(replace(brief, tools=tools, admits=self.permits))


class PhaseShell(Shell):
    """The run's one sandbox, with its ports. With a `denial`, the work tree is mounted read-only."""

    def __init__(self, shell: Shell, ports: range, denial: str | None, note: Callable[[str], None]) -> None:
        self._shell, self._denial, self._note = shell, denial, note
        self._env = {"FORGEHAND_PORT_FIRST": str(ports[0]), "FORGEHAND_PORT_LAST": str(ports[-1])}

    async def before_edit(self) -> None:
        await self._shell.before_edit()

    def take_news(self) -> list[str]:
        return self._shell.take_news()

    async def run(self, command: str) -> Outcome:
        box, seconds = await self._shell._opened(), self._shell._settings.limits.command_seconds
        if isinstance(box, ForgehandError):
            raise box
        outcome = await box.run(command, seconds=seconds, env=self._env, writable=not self._denial)
        output = mask(outcome.output)
        if self._denial and "read-only file system" in output.lower():
            self._note(self._denial)
            output = f"{output.rstrip()}\n{self._denial}"
        return replace(outcome, output=output)
