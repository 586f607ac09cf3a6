"""A request for a model's reply, whichever protocol it came in."""

import json
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from hashlib import sha256
from itertools import groupby
from typing import Any

from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.tools import ToolDefinition

Part = UserPromptPart | ToolReturnPart[Any, Any] | TextPart | ToolCallPart[Any]


@dataclass(frozen=True, slots=True)
class Call:
    instructions: str
    parts: tuple[Part, ...]
    """The conversation so far. It holds only text."""
    tools: tuple[ToolDefinition, ...] = ()

    def digest(self) -> str:
        """Leaves out the ids of tool calls, which some clients make up anew each time."""
        parts = [
            [p.part_kind, p.tool_name if isinstance(p, ToolCallPart) else "", text_of(p)] for p in self.parts
        ]
        tools = [[tool.name, tool.description, tool.parameters_json_schema] for tool in self.tools]
        return sha256(json.dumps([self.instructions, parts, tools], sort_keys=True).encode()).hexdigest()

    def messages(self) -> Iterator[ModelMessage]:
        """A tool's result is named after its call, since most protocols give only the call's id."""
        names = {part.tool_call_id: part.tool_name for part in self.parts if isinstance(part, ToolCallPart)}
        for is_reply, group in groupby(self.parts, lambda part: isinstance(part, TextPart | ToolCallPart)):
            parts = list(group)
            if is_reply:
                yield ModelResponse([part for part in parts if isinstance(part, TextPart | ToolCallPart)])
                continue
            results = [
                ToolReturnPart(names.get(part.tool_call_id, part.tool_name), part.content, part.tool_call_id)
                for part in parts
                if isinstance(part, ToolReturnPart)
            ]
            said = "\n\n".join(text_of(part) for part in parts if isinstance(part, UserPromptPart))
            prompts = [UserPromptPart(said)] if said else []
            yield ModelRequest([*results, *prompts], instructions=self.instructions or None)


Upstream = Callable[[Call], Awaitable[ModelResponse]]
"""Answers a call, or raises ForgehandError."""


def text_of(part: Part) -> str:
    return part.args_as_json_str() if isinstance(part, ToolCallPart) else str(part.content)
