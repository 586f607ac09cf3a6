"""Anthropic Messages."""

import json
import uuid
from collections.abc import Iterator

from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart, ToolReturnPart, UserPromptPart

from forgehand.failures import ForgehandError
from forgehand.gateway.call import Call, Part
from forgehand.gateway.wires.wire import Json, event, instructions, text, tool

_ERROR_TYPES = {401: "authentication_error", 402: "billing_error", 413: "request_too_large", 502: "api_error"}


def read(request: Json) -> Call:
    form = (request.get("output_config") or {}).get("format") or {}
    # Tools that the provider would run itself, such as web search, have no schema.
    tools = [entry for entry in request.get("tools") or () if "input_schema" in entry]
    return Call(
        instructions(text(request.get("system")), schema=form.get("schema")),
        tuple(part for message in request["messages"] for part in _parts(message)),
        tuple(tool(entry["name"], entry.get("description"), entry["input_schema"]) for entry in tools),
    )


def _parts(message: Json) -> Iterator[Part]:
    content = message["content"]
    for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
        if block["type"] == "tool_use":
            yield ToolCallPart(block["name"], block["input"], block["id"])
        elif block["type"] == "tool_result":
            yield ToolReturnPart("", text(block.get("content")), block["tool_use_id"])
        elif message["role"] != "assistant":
            yield UserPromptPart(text([block]))
        elif block.get("text"):
            yield TextPart(block["text"])


def write(response: ModelResponse, request: Json) -> Json:
    said = [{"type": "text", "text": response.text}] if response.text else []
    calls = [
        {"type": "tool_use", "id": call.tool_call_id, "name": call.tool_name, "input": call.args_as_dict()}
        for call in response.tool_calls
    ]
    usage = response.usage
    return {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": response.model_name,
        "content": [*said, *calls],
        "stop_reason": "tool_use" if calls else "end_turn",
        "stop_sequence": None,
        "usage": {
            "input_tokens": max(0, usage.input_tokens - usage.cache_read_tokens),
            "cache_read_input_tokens": usage.cache_read_tokens,
            "output_tokens": usage.output_tokens,
        },
    }


def stream(written: Json) -> Iterator[str]:
    return (event({"type": kind, **fields}, named=True) for kind, fields in _steps(written))


def _steps(written: Json) -> Iterator[tuple[str, Json]]:
    yield "message_start", {"message": written | {"content": [], "stop_reason": None}}
    for index, block in enumerate(written["content"]):
        if block["type"] == "text":
            empty, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            empty = block | {"input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield "content_block_start", {"index": index, "content_block": empty}
        yield "content_block_delta", {"index": index, "delta": delta}
        yield "content_block_stop", {"index": index}
    ending = {"stop_reason": written["stop_reason"], "stop_sequence": None}
    yield "message_delta", {"delta": ending, "usage": written["usage"]}
    yield "message_stop", {}


def error(status: int, error: ForgehandError) -> Json:
    # Clients know an overflow by these words, and then compact.
    words = "prompt is too long: " if error.category == "context_overflow" else ""
    kind = _ERROR_TYPES.get(status, "invalid_request_error")
    return {"type": "error", "error": {"type": kind, "message": words + error.message}}
