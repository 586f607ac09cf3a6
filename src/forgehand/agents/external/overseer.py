"""Stands between an agent and the model: decides which tools the model sees, and keeps the run's limits."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart, ToolReturnPart, UserPromptPart
from pydantic_ai.tools import ToolDefinition

from forgehand.agents.brief import Tool
from forgehand.agents.external.desk import Desk
from forgehand.agents.mcp_server import SERVER_NAME, schema_of
from forgehand.agents.phrases import phrase
from forgehand.agents.reading import SUBMIT, without_reasoning
from forgehand.config.schema import Settings
from forgehand.failures import ForgehandError
from forgehand.gateway import Call, Upstream
from forgehand.gateway.call import Part, text_of
from forgehand.gateway.relay import size_of
from forgehand.models.budget import Budget, LimitError
from forgehand.models.chain import Chain

_PREFIX = re.compile(rf"(?:mcp[\W_]+)?{SERVER_NAME}[\W_]+(?:mcp_+)?")
_WITHHELD = "unavailable_"
_CLOSING_CALLS = 3
_SHORT_RESULT = 200


class Overseer:
    """An `Upstream`."""

    def __init__(
        self, relay: Upstream, desk: Desk[Any], chain: Chain, budget: Budget, settings: Settings
    ) -> None:
        self.prose = ""
        """The model's last reply, if it called no tool."""
        self.model = chain.current.name
        self.limit: ForgehandError | None = None
        """Once it is reached, the model can only report."""
        self._relay, self._desk, self._chain, self._budget = relay, desk, chain, budget
        self._max_turns, self._own_tools = settings.limits.max_turns, settings.agent.own_tools
        self._turns = self._closing_calls = 0
        self._dropped: set[str] = set()
        self._plain: dict[str, str] = {}
        self._denials: dict[str, str] = {}
        """By call. The model reads them in place of the agent's complaint about an unknown tool."""

    async def __call__(self, call: Call) -> ModelResponse:
        if self._desk.is_done or self._desk.ending.done():
            # Every call of the last turn has arrived by now, and a farewell is not worth paying for.
            self._desk.end()
            return ModelResponse([TextPart(phrase("accepted"))], model_name=self.model)
        self._plain |= _plain_names(call.tools, self._desk.tools)
        self._denials = self._denials_in(call)
        try:
            shown = self._within_limits(self._as_shown(call))
            response = await self._ask(shown)
        except ForgehandError as error:
            self._desk.end(error)  # The agent would only send it again.
            raise
        if call.tools or not self._turns:  # Otherwise it is a summary for compaction, or a title.
            self.model = response.model_name or self.model
            self.prose = "" if response.tool_calls else without_reasoning(response.text or "").strip()
        self._turns += any(made.tool_name != SUBMIT for made in response.tool_calls)
        return self._for_agent(response, {tool.name for tool in shown.tools})

    async def _ask(self, call: Call) -> ModelResponse:
        """Where the agent has not compacted in time, the older half of the tool results is dropped."""
        while True:
            try:
                return await self._relay(call)
            except ForgehandError as error:
                results = [part for part in call.parts if isinstance(part, ToolReturnPart)]
                long = [part.tool_call_id for part in results if len(text_of(part)) > _SHORT_RESULT]
                if error.category != "context_overflow" or not long:
                    raise
                self._dropped.update(long[: len(long) // 2] or long)
                call = replace(call, parts=tuple(map(self._part_as_shown, call.parts)))

    def _denials_in(self, call: Call) -> dict[str, str]:
        made = [part for part in call.parts if isinstance(part, ToolCallPart)]
        return {
            part.tool_call_id: denial
            for part in made
            if part.tool_name.startswith(_WITHHELD)
            and (denial := self._desk.denial(part.tool_name.removeprefix(_WITHHELD)))
        }

    def _part_as_shown(self, part: Part) -> Part:
        if isinstance(part, ToolCallPart):
            return replace(
                part, tool_name=self._plain.get(part.tool_name, part.tool_name.removeprefix(_WITHHELD))
            )
        if isinstance(part, ToolReturnPart) and part.tool_call_id in self._dropped:
            return replace(part, content=phrase("dropped"))
        if isinstance(part, ToolReturnPart) and part.tool_call_id in self._denials:
            return replace(part, content=self._denials[part.tool_call_id])
        return part

    def _as_shown(self, call: Call) -> Call:
        """The model sees forgehand's tools as it does under the built-in agent, and no others unless allowed."""
        offered = {self._plain.get(tool.name) for tool in call.tools}
        ours = [_definition(tool) for tool in self._desk.tools if tool.name in offered]
        others = [tool for tool in call.tools if tool.name not in self._plain and tool.name not in offered]
        allowed = [tool for tool in others if any(fnmatchcase(tool.name, glob) for glob in self._own_tools)]
        return Call(call.instructions, tuple(map(self._part_as_shown, call.parts)), (*ours, *allowed))

    def _within_limits(self, call: Call) -> Call:
        if not call.tools:
            return call
        self.limit = self.limit or self._budget.near_limit(self, self._chain.current, size_of(call))
        if not self.limit and self._turns >= self._max_turns:
            message = f"The model used all {self._max_turns} turns of `limits.max_turns`."
            self.limit = LimitError("turn_limit", message, self._budget)
        if not self.limit:
            return call
        self._closing_calls += 1
        if self._closing_calls > _CLOSING_CALLS:
            raise self.limit
        tools = tuple(tool for tool in call.tools if tool.name == SUBMIT) or call.tools
        return Call(call.instructions, (*call.parts, UserPromptPart(phrase("last_call"))), tools)

    def _for_agent(self, response: ModelResponse, shown: set[str]) -> ModelResponse:
        """A call of a tool that was not shown gets a name that no agent knows."""
        names = {name: name for name in shown} | {p: name for name, p in self._plain.items() if p in shown}
        parts = [
            ToolCallPart(
                names.get(part.tool_name, _WITHHELD + part.tool_name), part.args_as_dict(), part.tool_call_id
            )
            if isinstance(part, ToolCallPart)
            else part
            for part in response.parts
        ]
        return replace(response, parts=parts)


def _plain_names(offered: Sequence[ToolDefinition], ours: Sequence[Tool[Any]]) -> Mapping[str, str]:
    """Our tools' names, by what the agent calls them, such as `mcp__forgehand__submit`."""
    known, names = {tool.name for tool in ours}, [tool.name for tool in offered]
    prefixed = {name: name[prefix.end() :] for name in names if (prefix := _PREFIX.match(name))}
    found = {name: name for name in names} if SUBMIT in names and not prefixed else prefixed
    return {name: plain for name, plain in found.items() if plain in known}


def _definition(tool: Tool[Any]) -> ToolDefinition:
    schema = schema_of(tool)
    return ToolDefinition(
        name=tool.name, description=tool.description, parameters_json_schema=schema, strict=False
    )
