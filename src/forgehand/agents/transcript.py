"""A conversation so far, in a form that any model can take over."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    TextPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.tools import ToolDefinition

from forgehand.agents.phrases import phrase
from forgehand.agents.reading import SUBMIT, Call
from forgehand.models.budget import Size
from forgehand.models.route import Reply, written_text
from forgehand.models.spec import ModelSpec
from forgehand.models.tokens import estimate_tokens, most_tokens

# Upper bounds on what providers add: a preamble on the use of tools, and markers around each text.
_PREAMBLE_TOKENS = 600
_FRAME_TOKENS = 30
_SHORT_RESULT = 200


@dataclass(slots=True)
class Result:
    call: Call
    text: str
    whole: bool = True


@dataclass(slots=True)
class Exchange:
    """A reply and what was said back."""

    reply: Reply
    text: str
    calls: Sequence[Call]
    results: list[Result] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    measured: bool = True
    """Whether the reply's usage still tells the size of all that came before it."""


class Transcript:
    def __init__(self, instructions: str, prompt: str, tools: list[ToolDefinition]) -> None:
        self.tools = tools
        self.exchanges: list[Exchange] = []
        self._instructions = instructions
        self._opening = [prompt]

    def remark(self, text: str) -> None:
        (self.exchanges[-1].remarks if self.exchanges else self._opening).append(text)

    def render(self, spec: ModelSpec) -> tuple[list[ModelMessage], list[ToolDefinition]]:
        instructions = self._instructions_for(spec)
        opening = UserPromptPart("\n\n".join(self._opening))
        messages: list[ModelMessage] = [ModelRequest([opening], instructions=instructions)]
        for exchange in self.exchanges:
            # Servers refuse a history that holds a call with broken arguments.
            sound = all(call.id and isinstance(call.arguments, dict) for call in exchange.calls)
            native = spec.tool_calls and exchange.calls and sound
            response, parts = _as_tool_calls(exchange) if native else _as_text(exchange)
            messages += [response, ModelRequest(parts, instructions=instructions)]
        return messages, self.tools if spec.tool_calls else []

    def size(self, spec: ModelSpec) -> Size:
        """Counts from the provider's last figure where there is one, and from the start otherwise."""
        last = self.exchanges[-1] if self.exchanges else None
        if last and last.measured and last.reply.spec == spec and last.reply.response.usage.input_tokens > 0:
            known, texts = (
                last.reply.usage.input_tokens + last.reply.usage.output_tokens,
                list(_said_back(last)),
            )
            preamble = 0
        else:
            known, texts, preamble = 0, list(self._texts(spec)), _PREAMBLE_TOKENS
        likely = known + sum(map(estimate_tokens, texts))
        return Size(
            likely, max(likely, known + preamble + sum(most_tokens(t) + _FRAME_TOKENS for t in texts))
        )

    def compact(self) -> bool:
        """Drop the older half of the tool results' text. False if there is none left to drop."""
        results = [r for exchange in self.exchanges for r in exchange.results if len(r.text) > _SHORT_RESULT]
        excess = sum(len(result.text) for result in results) // 2
        for result in results:
            if excess <= 0:
                break
            kept = result.text[:-excess]
            excess -= len(result.text)
            result.text, result.whole = f"{kept}\n{phrase('dropped')}".lstrip("\n"), False
        if results:
            self.exchanges[-1].measured = False
        return bool(results)

    def _texts(self, spec: ModelSpec) -> Iterator[str]:
        yield self._instructions_for(spec)
        yield from self._opening
        if spec.tool_calls:
            yield from map(_describe, self.tools)
        for exchange in self.exchanges:
            yield written_text(exchange.reply.response)
            yield from _said_back(exchange)

    def _instructions_for(self, spec: ModelSpec) -> str:
        if spec.tool_calls:
            return self._instructions
        submit = next(tool for tool in self.tools if tool.name == SUBMIT)
        texts = [self._instructions, phrase("json_answer", schema=as_json(submit.parameters_json_schema))]
        if others := [_describe(tool) for tool in self.tools if tool is not submit]:
            texts.append(phrase("json_tools", tools="\n".join(others)))
        return "\n\n".join(texts)


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _describe(tool: ToolDefinition) -> str:
    return f"- {tool.name}: {tool.description} {as_json(tool.parameters_json_schema)}"


def _said_back(exchange: Exchange) -> Iterator[str]:
    for result in exchange.results:
        yield phrase("json_result", name=result.call.name, result=result.text)
    yield from exchange.remarks


def _as_tool_calls(exchange: Exchange) -> tuple[ModelResponse, list[ModelRequestPart]]:
    parts: list[ModelRequestPart] = [
        ToolReturnPart(result.call.name, result.text, result.call.id or "") for result in exchange.results
    ]
    if exchange.remarks:
        parts.append(UserPromptPart("\n\n".join(exchange.remarks)))
    return exchange.reply.response, parts


def _as_text(exchange: Exchange) -> tuple[ModelResponse, list[ModelRequestPart]]:
    calls = [as_json({"tool": call.name, "arguments": call.arguments}) for call in exchange.calls if call.id]
    said = "\n".join([exchange.text, *calls]).strip() or phrase("no_answer")
    return ModelResponse([TextPart(said)]), [UserPromptPart("\n\n".join(_said_back(exchange)))]
