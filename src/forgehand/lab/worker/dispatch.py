"""Answers one request to a world: finds its method, injects faults and records the call."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, is_dataclass
from threading import Lock
from typing import Any
from urllib.parse import unquote

from forgehand.lab.api import Call, Fault, Request, Response, ToolError, World
from forgehand.lab.worker.schemas import check_arguments, definition


class Dispatcher:
    def __init__(self, world: World, faults: Sequence[Fault]) -> None:
        self.calls: list[Call] = []
        self.error: BaseException | None = None
        """The first that the world did not mean to raise."""
        self.lock = Lock()
        self._world, self._faults, self._endpoints = world, faults, world.endpoints()
        self._counts = Counter[str]()
        for fault in faults:
            if fault.tool not in self._endpoints:
                raise LookupError(
                    f"A fault names {fault.tool!r}, and {type(world).__name__} has no such tool"
                )
        tools = (name for name, endpoint in self._endpoints.items() if endpoint.is_tool)
        self._tools = {name: definition(name, getattr(world, name)) for name in tools}

    def answer(self, verb: str, path: str, request: Request) -> tuple[Response, float]:
        """The response, with its body as bytes, and how long to hold it back."""
        with self.lock:
            name, parts = self._find(verb, path)
            fault = self._next_fault(name)
            arguments = {**request.query, **_body(request), **parts}
            if not fault or fault.after_effect or fault.status is None:
                response = self._call(name, request, parts)
            if fault and fault.status is not None:
                response = _encoded(Response({"message": "The service is unavailable."}, fault.status))
            result = _recorded(response)
            self.calls.append(
                Call(len(self.calls) + 1, name, arguments, response.status, result, bool(fault))
            )
        return response, fault.delay if fault else 0

    def _find(self, verb: str, path: str) -> tuple[str, dict[str, str]]:
        for name, endpoint in self._endpoints.items():
            if endpoint.verb == verb and (match := re.fullmatch(_pattern(endpoint.path), path)):
                return name, {key: unquote(value) for key, value in match.groupdict().items()}
        return f"{verb} {path}", {}

    def _next_fault(self, name: str) -> Fault | None:
        earlier = self._counts[name]
        self._counts[name] += 1
        started = (fault for fault in self._faults if fault.tool == name and earlier >= fault.skip)
        return next((f for f in started if f.times is None or earlier < f.skip + f.times), None)

    def _call(self, name: str, request: Request, parts: dict[str, str]) -> Response:
        try:
            result = self._invoke(name, request, parts)
            return _encoded(result if isinstance(result, Response) else Response(result))
        except ToolError as error:
            return _encoded(Response({"message": str(error)}, error.status))
        except BaseException as error:  # noqa: BLE001 - reported when the trial ends
            self.error = self.error or error
            return _encoded(Response({"message": "The simulated service crashed."}, 500))

    def _invoke(self, name: str, request: Request, parts: dict[str, str]) -> Any:
        if name in self._tools:
            check_arguments(self._tools[name]["parameters"], arguments := request.json())
            return getattr(self._world, name)(**arguments)
        if name in self._endpoints:
            return getattr(self._world, name)(request, **parts)
        if name == "GET /tools":
            return list(self._tools.values())
        raise ToolError("Not found.", status=404)


def _pattern(path: str) -> str:
    """Splitting gives text, a name, a star or nothing, text and so on."""
    first, *rest = re.split(r"\{(\w+)(\*?)\}", path)
    parts = zip(rest[::3], rest[1::3], rest[2::3], strict=True)
    groups = (f"(?P<{name}>{'.' if star else '[^/]'}+){re.escape(text)}" for name, star, text in parts)
    return re.escape(first) + "".join(groups)


def _body(request: Request) -> dict[str, Any]:
    with suppress(ToolError):
        return request.json()
    return {"body": _text(request.body)}


def _encoded(response: Response) -> Response:
    if isinstance(response.body, bytes):
        return response
    body = b"" if response.status == 204 else json.dumps(response.body, default=_plain).encode()
    return Response(body, response.status, response.content_type)


def _plain(value: object) -> object:
    if is_dataclass(value) and not isinstance(value, type):
        return asdict(value)
    raise TypeError(f"A world's method returned a {type(value).__name__}, which is not JSON")


def _recorded(response: Response) -> Any:
    with suppress(ValueError):
        return json.loads(response.body)
    return _text(response.body)


def _text(data: bytes) -> str:
    return f"[{len(data):,} bytes]" if b"\0" in data else data.decode(errors="replace")
