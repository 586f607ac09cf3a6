"""Puts a gateway's calls to the run's own models, within its budget."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.tools import ToolDefinition
from pydantic_ai.usage import RequestUsage

from forgehand.failures import ForgehandError
from forgehand.gateway.call import Call, Part, text_of
from forgehand.models.budget import Size
from forgehand.models.chain import Chain, Log
from forgehand.models.spec import ModelSpec
from forgehand.models.tokens import estimate_tokens, most_tokens
from forgehand.secrets.documents import redacted

# Upper bounds on what providers add: a preamble on the use of tools, and markers around each text.
_PREAMBLE_TOKENS = 600
_FRAME_TOKENS = 60


class Relay:
    """An `Upstream`. The model that the caller names, and its sampling settings, play no part."""

    def __init__(self, chain: Chain, redact: Callable[[str], str], log: Log) -> None:
        self._chain, self._redact, self._log = chain, redact, log
        self._replies: dict[tuple[str, ...], ModelResponse] = {}

    async def __call__(self, call: Call) -> ModelResponse:
        tools = [replace(tool, description=self._redact(tool.description or "")) for tool in call.tools]
        call = Call(self._redact(call.instructions), tuple(map(self._redacted, call.parts)), tuple(tools))
        messages = [self._as_first_given(message) for message in call.messages()]
        reply = await self._chain.ask(_Prompt(messages, tools, size_of(call, messages)), self._log)
        response, used = reply.response, reply.usage
        if response.tool_calls:
            self._replies[_identity(response)] = response
        parts = [self._redacted(part) for part in response.parts if isinstance(part, TextPart | ToolCallPart)]
        shown = ModelResponse(
            [part for part in parts if isinstance(part, TextPart | ToolCallPart) and text_of(part)],
            model_name=reply.spec.name,
            usage=RequestUsage(
                input_tokens=used.input_tokens,
                output_tokens=used.output_tokens,
                cache_read_tokens=used.cached_input_tokens,
            ),
        )
        self._log("reply", model=reply.spec.name, text=shown.text or "", usage=used.model_dump())
        return shown

    def _redacted(self, part: Part) -> Part:
        if isinstance(part, ToolCallPart):
            # Servers refuse a history that holds a call with broken arguments, which this wraps as valid JSON.
            return ToolCallPart(
                part.tool_name, redacted(part.args_as_dict(), self._redact), part.tool_call_id
            )
        return replace(part, content=self._redact(text_of(part)))

    def _as_first_given(self, message: ModelMessage) -> ModelMessage:
        """Providers want their signed reasoning back beside each tool call, and the caller never saw it."""
        if not isinstance(message, ModelResponse) or not (given := self._replies.get(_identity(message))):
            return message
        arguments: Iterator[Any] = (call.args for call in message.tool_calls)
        parts = [replace(p, args=next(arguments)) if isinstance(p, ToolCallPart) else p for p in given.parts]
        return replace(given, parts=parts)


def size_of(call: Call, messages: list[ModelMessage] | None = None) -> Size:
    """`messages` may hold earlier replies, whose hidden reasoning is sent too."""
    tools = [json.dumps([tool.name, tool.description, tool.parameters_json_schema]) for tool in call.tools]
    texts = [call.instructions, *map(text_of, call.parts), *tools]
    reasoning = sum(m.usage.output_tokens for m in messages or () if isinstance(m, ModelResponse))
    most = _PREAMBLE_TOKENS + reasoning + sum(most_tokens(text) + _FRAME_TOKENS for text in texts)
    return Size(sum(map(estimate_tokens, texts)), most)


def _identity(response: ModelResponse) -> tuple[str, ...]:
    return tuple(f"{call.tool_name} {call.tool_call_id}" for call in response.tool_calls)


@dataclass(frozen=True, slots=True)
class _Prompt:
    messages: list[ModelMessage]
    tools: list[ToolDefinition]
    measured: Size

    def render(self, spec: ModelSpec) -> tuple[list[ModelMessage], list[ToolDefinition]]:
        return self.messages, self.tools

    def size(self, spec: ModelSpec) -> Size:
        if self.tools and not spec.tool_calls:
            raise ForgehandError(
                "model_rejected",
                f"{spec.name} does not take tool calls, which this agent needs.",
                next_step="Use a model that does, or forgehand's own agent, which can ask for JSON instead.",
            )
        return self.measured
