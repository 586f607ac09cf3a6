"""Another coding agent, behind the same `Agent` protocol as forgehand's own."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from forgehand.agents.brief import Answer, Brief, Submission
from forgehand.agents.builtin import BuiltinAgent
from forgehand.agents.external.adapter import adapter_for
from forgehand.agents.external.attempt import Attempt
from forgehand.agents.external.desk import Desk
from forgehand.agents.external.overseer import Overseer
from forgehand.agents.external.station import open_station
from forgehand.agents.phrases import phrase
from forgehand.config.schema import Settings
from forgehand.failures import ForgehandError
from forgehand.gateway import Relay
from forgehand.models.budget import Budget
from forgehand.models.spec import ModelSpec
from forgehand.templating import render


class ExternalAgent(BuiltinAgent):
    """It makes direct calls, as the built-in agent does, for a brief with no tools and to repair prose."""

    def __init__(
        self,
        models: Sequence[ModelSpec],
        budget: Budget,
        settings: Settings,
        *,
        redact: Callable[[str], str],
        record: Callable[[dict[str, Any]], None],
        env: Mapping[str, str],
    ) -> None:
        super().__init__(models, budget, settings, redact=redact, record=record)
        self._adapter, self._env = adapter_for(settings.agent), env

    async def run(self, brief: Brief[Submission]) -> Answer[Submission]:
        if not brief.tools:
            return await super().run(brief)
        chain = await self._start()
        budget, log = self._budget, partial(self._log, brief.name)
        desk = Desk(brief, budget, self._redact, log)
        overseer = Overseer(Relay(chain, self._redact, log), desk, chain, budget, self._settings)
        opening = self._opening(brief)
        log(
            "prompt",
            prompt=opening,
            tools=[tool.name for tool in desk.tools],
            agent=self._settings.agent.kind,
        )
        attempt = Attempt(self._adapter, desk, overseer, opening, log)
        try:
            failure = await self._failure_of(attempt, chain.current)
        finally:
            budget.leave(overseer)
        return await self._answer(brief, desk, overseer, attempt, failure)

    async def _answer(
        self,
        brief: Brief[Submission],
        desk: Desk[Submission],
        overseer: Overseer,
        attempt: Attempt,
        failure: ForgehandError | None,
    ) -> Answer[Submission]:
        """The best there is: an accepted answer, repaired prose, a doubted answer, or the problems reported."""
        if desk.is_done and desk.submission:
            return Answer(
                desk.with_findings(desk.submission), overseer.model, desk.from_prose, overseer.limit
            )
        if not failure and attempt.prose and not desk.submission:
            try:
                answer = await self._rescue(brief, attempt.prose)
                cut_short = overseer.limit or answer.cut_short
                return replace(answer, submission=desk.with_findings(answer.submission), cut_short=cut_short)
            except ForgehandError as error:
                failure = error
        if desk.submission:
            is_whole = not failure or failure.category == "unusable_output"
            cut_short = overseer.limit if is_whole else failure
            return Answer(desk.with_findings(desk.submission), overseer.model, cut_short=cut_short)
        silent = f"{self._adapter.title} ended without an answer."
        failure = failure or overseer.limit or ForgehandError("agent_failed", silent, details=attempt.output)
        if reported := desk.partial():
            return Answer(desk.with_findings(reported), overseer.model, cut_short=failure)
        raise failure

    def _opening(self, brief: Brief[Any]) -> str:
        rules = phrase("turns", turns=self._settings.limits.max_turns)
        return self._redact(render(__package__, "opening.md", brief=brief, rules=rules))

    async def _failure_of(self, attempt: Attempt, model: ModelSpec) -> ForgehandError | None:
        own, left = self._settings.agent.timeout_seconds, self._budget.seconds_left
        seconds = own if left is None else min(own, left)
        station_at = partial(open_station, self._adapter, model, seconds, self._settings.sandbox, self._env)
        try:
            async with asyncio.timeout(seconds):
                await attempt.run(station_at, seconds)
        except TimeoutError:
            message = f"{self._adapter.title} was ended at `agent.timeout_seconds` ({own:g})."
            return ForgehandError("agent_timeout", message) if seconds == own else self._budget.timeout()
        except ForgehandError as error:
            return error
        return None

    async def _rescue(self, brief: Brief[Submission], prose: Sequence[str]) -> Answer[Submission]:
        prompt = render(
            __package__, "rescue.md", prompt=brief.prompt, prose="\n\n".join(dict.fromkeys(prose))
        )
        # Were prose read here, a reply of `LGTM` could hide all that the agent had found.
        answer = await super().run(replace(brief, prompt=prompt, tools=(), read_prose=None))
        self._note(f"{self._adapter.title} answered in prose, which a direct call to the model put in form.")
        return answer
