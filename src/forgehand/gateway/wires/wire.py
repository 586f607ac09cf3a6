"""What a protocol must provide, and what all of them share."""

import json
from collections.abc import Iterator
from typing import Any, Protocol

from pydantic_ai.messages import ModelResponse
from pydantic_ai.tools import ToolDefinition

from forgehand.failures import ForgehandError
from forgehand.gateway.call import Call
from forgehand.templating import render

Json = dict[str, Any]

_NOT_TEXT = "[An attachment was left out.]"


class Wire(Protocol):
    def read(self, request: Json) -> Call:
        """Raises a LookupError, TypeError, ValueError or AttributeError if the request is malformed."""

    def write(self, response: ModelResponse, request: Json) -> Json: ...

    def stream(self, written: Json) -> Iterator[str]:
        """The same reply as server-sent events."""

    def error(self, status: int, error: ForgehandError) -> Json: ...


def text(content: str | list[Json] | None) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(str(block.get("text", _NOT_TEXT)) for block in content or ())


def instructions(*texts: str, schema: Json | None = None) -> str:
    """A demand for JSON becomes an instruction, which any provider takes."""
    demand = "" if schema is None else render(__package__, "json_only.md", schema=json.dumps(schema))
    return "\n\n".join(filter(None, [*texts, demand]))


def openai_schema(form: Json | None) -> Json | None:
    if not form or form["type"] == "text":
        return None
    return form.get("json_schema", form).get("schema") or {"type": "object"}


def tool(name: str, description: str | None, schema: Json | None) -> ToolDefinition:
    parameters = {key: value for key, value in (schema or {}).items() if key != "$schema"}
    return ToolDefinition(
        name=name,
        description=description,
        parameters_json_schema={"type": "object", "properties": {}} | parameters,
        strict=False,
    )


def event(data: Json, *, named: bool = False) -> str:
    name = f"event: {data['type']}\n" if named else ""
    return f"{name}data: {json.dumps(data)}\n\n"
