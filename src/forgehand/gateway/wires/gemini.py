"""Gemini's generateContent."""

import json
from collections.abc import Iterator
from typing import Any

from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart, ToolReturnPart, UserPromptPart

from forgehand.failures import ForgehandError
from forgehand.gateway.call import Call, Part
from forgehand.gateway.wires.wire import Json, event, instructions, text, tool

_STATUSES = {401: "UNAUTHENTICATED", 402: "FAILED_PRECONDITION", 502: "UNAVAILABLE"}


def read(request: Json) -> Call:
    config = request.get("generationConfig") or {}
    wants_json = config.get("responseMimeType") == "application/json"
    system = text((request.get("systemInstruction") or {}).get("parts"))
    functions = [f for entry in request.get("tools") or () for f in entry.get("functionDeclarations") or ()]
    return Call(
        instructions(
            system, schema=_schema(config, "responseJsonSchema", "responseSchema") if wants_json else None
        ),
        tuple(_parts(request["contents"])),
        tuple(tool(f["name"], f.get("description"), _parameters(f)) for f in functions),
    )


def _parameters(function: Json) -> Json:
    return _schema(function, "parametersJsonSchema", "parameters_json_schema", "parameters")


def _schema(holder: Json, *keys: str) -> Json:
    return dict(_lower_types(next(filter(None, map(holder.get, keys)), {})))


def _lower_types(value: Any) -> Any:
    """Gemini's own schemas spell their types in capitals."""
    if isinstance(value, dict):
        return {
            k: v.lower() if k == "type" and isinstance(v, str) else _lower_types(v) for k, v in value.items()
        }
    return [_lower_types(item) for item in value] if isinstance(value, list) else value


def _parts(contents: list[Json]) -> Iterator[Part]:
    """Ids are optional here, so a result with no known id answers the earliest open call of its tool."""
    unanswered: dict[str, str] = {}
    parts = [(content.get("role"), part) for content in contents for part in content["parts"]]
    for number, (role, part) in enumerate(parts):
        if call := part.get("functionCall"):
            call_id = call.get("id") or f"call_{number}"
            unanswered[call_id] = call["name"]
            yield ToolCallPart(call["name"], call.get("args") or {}, call_id)
        elif result := part.get("functionResponse"):
            call_id = result.get("id", "")
            if call_id not in unanswered:
                call_id = next((key for key, name in unanswered.items() if name == result["name"]), call_id)
            unanswered.pop(call_id, None)
            yield ToolReturnPart(result["name"], _result(result["response"]), call_id)
        elif role != "model":
            yield UserPromptPart(text([part]))
        elif part.get("text") and not part.get("thought"):
            yield TextPart(part["text"])


def _result(response: Json) -> str:
    only = response.get("output") if len(response) == 1 else None
    return only if isinstance(only, str) else json.dumps(response, ensure_ascii=False)


def write(response: ModelResponse, request: Json) -> Json:
    calls = [
        {"functionCall": {"id": call.tool_call_id, "name": call.tool_name, "args": call.args_as_dict()}}
        for call in response.tool_calls
    ]
    said = [{"text": response.text or ""}] if response.text or not calls else []
    usage = response.usage
    return {
        "candidates": [
            {"index": 0, "content": {"role": "model", "parts": [*said, *calls]}, "finishReason": "STOP"}
        ],
        "modelVersion": response.model_name,
        "usageMetadata": {
            "promptTokenCount": usage.input_tokens,
            "cachedContentTokenCount": usage.cache_read_tokens,
            "candidatesTokenCount": usage.output_tokens,
            "totalTokenCount": usage.input_tokens + usage.output_tokens,
        },
    }


def stream(written: Json) -> Iterator[str]:
    yield event(written)


def error(status: int, error: ForgehandError) -> Json:
    name = _STATUSES.get(status, "INVALID_ARGUMENT")
    return {"error": {"code": status, "message": error.message, "status": name}}
