"""A scripted OpenAI Chat Completions server on loopback, for driving a client from outside.

It measures a harness, never review quality: every answer comes from the caller's function.
"""

import json
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import pytest

Json = dict[str, Any]
CHARS_PER_TOKEN = 4


@dataclass(frozen=True)
class Request:
    body: Json
    path: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    """With lower-case names."""

    @property
    def text(self) -> str:
        """Everything the model would read, tool results included."""
        parts = []
        for message in self.body["messages"]:
            content = message.get("content") or ""
            parts += [content] if isinstance(content, str) else [p.get("text", "") for p in content]
        return "\n".join(parts)

    @property
    def tools(self) -> dict[str, Json]:
        functions = [tool["function"] for tool in self.body.get("tools") or []]
        return {function["name"]: function.get("parameters", {}) for function in functions}

    @property
    def turn(self) -> int:
        """How many answers this conversation already holds."""
        return sum(m["role"] == "assistant" for m in self.body["messages"])

    @property
    def tokens(self) -> int:
        return (len(self.text) + len(json.dumps(self.tools))) // CHARS_PER_TOKEN


@dataclass(frozen=True)
class Reply:
    text: str | None = None
    tool: str | None = None
    arguments: Json | list[Any] | str = field(default_factory=dict)
    """A string is sent as it is, so that it can be broken."""
    status: int = 200
    """0 closes the connection with no reply."""
    headers: dict[str, str] = field(default_factory=dict)
    more_calls: Sequence[tuple[str, Json]] = ()
    finish_reason: str | None = None
    reasoning: str | None = None
    usage: Json | None = None
    """In place of the counted usage; `{}` reports none."""
    body: Json | str | None = None
    """In place of the whole reply, to speak another protocol."""

    @property
    def tokens(self) -> int:
        return len(self.text or json.dumps(self.arguments)) // CHARS_PER_TOKEN


def submit(**arguments: Any) -> Reply:
    return Reply(tool="submit", arguments=arguments)


def in_order(*replies: Reply) -> Callable[[Request], Reply]:
    """Gives each reply once, and then the last one for ever."""
    remaining = iter(replies)
    return lambda request: next(remaining, replies[-1])


def instant(request: Request, reply: Reply) -> float:
    return 0.0


def hosted(request: Request, reply: Reply) -> float:
    """An assumed hosted model: 0.5 s to start, 10,000 tokens/s in, 80 tokens/s out."""
    return 0.5 + request.tokens / 10_000 + reply.tokens / 80


class ModelStub(ThreadingHTTPServer):
    """Use as a context manager; `url` is the base URL and `requests` what it was sent."""

    request_queue_size = 256

    def __init__(
        self, answer: Callable[[Request], Reply], latency: Callable[[Request, Reply], float] = instant
    ) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer, self.latency = answer, latency
        self.requests: list[Request] = []
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.origin}/v1"
        self.env = {"OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": "dummy-openai-key"}

    def __enter__(self) -> "ModelStub":
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


@pytest.fixture
def model():
    """A server that finds nothing to report until the test sets its `answer`."""
    with ModelStub(lambda request: submit(summary="Nothing to report.", findings=[])) as stub:
        yield stub


class _Handler(BaseHTTPRequestHandler):
    server: ModelStub

    def do_POST(self) -> None:
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        request = Request(json.loads(raw), self.path, {k.lower(): v for k, v in self.headers.items()})
        self.server.requests.append(request)
        reply = self.server.answer(request)
        time.sleep(self.server.latency(request, reply))
        if reply.status:
            with suppress(ConnectionError):  # The client may have stopped waiting.
                self._reply(request, reply)

    def _reply(self, request: Request, reply: Reply) -> None:
        if reply.body is not None:
            self._send(reply, reply.body if isinstance(reply.body, str) else json.dumps(reply.body))
        elif reply.status != 200:
            self._send(reply, json.dumps({"error": {"message": reply.text or "error"}}))
        elif "/chat/completions" not in self.path:
            self._send(Reply(status=404), json.dumps({"error": {"message": "Chat Completions only"}}))
        elif request.body.get("stream"):
            chunk = _completion(request, reply, "chat.completion.chunk", "delta")
            self._send(reply, f"data: {chunk}\n\ndata: [DONE]\n\n", "text/event-stream")
        else:
            self._send(reply, _completion(request, reply, "chat.completion", "message"))

    def _send(self, reply: Reply, body: str, kind: str = "application/json") -> None:
        data = body.encode()
        self.send_response(reply.status)
        for name, value in {"Content-Type": kind, "Content-Length": str(len(data)), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, format: str, *args: object) -> None:
        pass


def _completion(request: Request, reply: Reply, kind: str, key: str) -> str:
    message: Json = {"role": "assistant", "content": reply.text}
    if reply.reasoning:
        message["reasoning_content"] = reply.reasoning
    if reply.tool:
        calls = [(reply.tool, reply.arguments), *reply.more_calls]
        message["tool_calls"] = [_call(request, index, *call) for index, call in enumerate(calls)]
    finish_reason = reply.finish_reason or ("tool_calls" if reply.tool else "stop")
    choice = {"index": 0, key: message, "finish_reason": finish_reason}
    counted = {"prompt_tokens": request.tokens, "completion_tokens": reply.tokens}
    usage = counted if reply.usage is None else reply.usage
    if usage:
        usage = {**usage, "total_tokens": usage["prompt_tokens"] + usage["completion_tokens"]}
    head = {"id": "stub", "object": kind, "created": int(time.time()), "model": request.body["model"]}
    return json.dumps({**head, "choices": [choice], "usage": usage or None})


def _call(request: Request, index: int, name: str, arguments: Any) -> Json:
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    function = {"name": name, "arguments": text}
    return {"index": index, "id": f"call_{request.turn}_{index}", "type": "function", "function": function}
