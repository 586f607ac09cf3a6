"""OpenAI Chat Completions."""

import time
import uuid
from collections.abc import Iterator

from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart, ToolReturnPart, UserPromptPart

from forgehand.failures import ForgehandError
from forgehand.gateway.call import Call, Part
from forgehand.gateway.wires.wire import Json, event, instructions, openai_schema, text, tool

_SYSTEM = ("system", "developer")


def read(request: Json) -> Call:
    messages = request["messages"]
    system = [text(message["content"]) for message in messages if message["role"] in _SYSTEM]
    functions = [entry["function"] for entry in request.get("tools") or () if entry["type"] == "function"]
    return Call(
        instructions(*system, schema=openai_schema(request.get("response_format"))),
        tuple(part for message in messages for part in _parts(message)),
        tuple(tool(f["name"], f.get("description"), f.get("parameters")) for f in functions),
    )


def _parts(message: Json) -> Iterator[Part]:
    said = text(message.get("content"))
    if message["role"] == "user":
        yield UserPromptPart(said)
    elif message["role"] == "tool":
        yield ToolReturnPart("", said, message["tool_call_id"])
    elif message["role"] == "assistant":
        if said:
            yield TextPart(said)
        for call in message.get("tool_calls") or ():
            yield ToolCallPart(call["function"]["name"], call["function"]["arguments"], call["id"])


def write(response: ModelResponse, request: Json) -> Json:
    calls = [
        {
            "index": index,
            "id": call.tool_call_id,
            "type": "function",
            "function": {"name": call.tool_name, "arguments": call.args_as_json_str()},
        }
        for index, call in enumerate(response.tool_calls)
    ]
    message = {"role": "assistant", "content": response.text, **({"tool_calls": calls} if calls else {})}
    usage = response.usage
    return {
        "id": f"chatcmpl-{uuid.uuid4().hex}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": response.model_name,
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}],
        "usage": {
            "prompt_tokens": usage.input_tokens,
            "completion_tokens": usage.output_tokens,
            "total_tokens": usage.input_tokens + usage.output_tokens,
            "prompt_tokens_details": {"cached_tokens": usage.cache_read_tokens},
        },
    }


def stream(written: Json) -> Iterator[str]:
    choice, chunk = written["choices"][0], written | {"object": "chat.completion.chunk"}
    whole = {"index": 0, "delta": choice["message"], "finish_reason": None}
    yield event(chunk | {"choices": [whole], "usage": None})
    yield event(chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]})
    yield "data: [DONE]\n\n"


def error(status: int, error: ForgehandError) -> Json:
    code = "context_length_exceeded" if error.category == "context_overflow" else error.category
    return {"error": {"message": error.message, "type": "invalid_request_error", "param": None, "code": code}}
