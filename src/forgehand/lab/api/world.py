"""Simulated services and tools. The lab serves a world over HTTP and records every call."""

import inspect
import json
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any, TypeVar

Method = TypeVar("Method", bound=Callable[..., Any])


@dataclass(frozen=True)
class Call:
    number: int
    tool: str
    """A method's name, or `METHOD /path` if the world has none for it."""
    arguments: Mapping[str, Any]
    status: int
    result: Any
    fault: bool
    """Whether a `Fault` was injected."""

    def __str__(self) -> str:
        arguments, result = (json.dumps(part, ensure_ascii=False) for part in (self.arguments, self.result))
        return f"{self.tool} {arguments} -> {self.status}{' (injected)' if self.fault else ''} {result}"


@dataclass(frozen=True)
class Fault:
    tool: str
    _: KW_ONLY
    status: int | None = 503
    """0 drops the connection. None keeps the real reply, for a fault that only delays it."""
    times: int | None = 1
    """None for every call."""
    skip: int = 0
    """How many calls go well first."""
    delay: float = 0
    after_effect: bool = False
    """The call takes effect, and only its reply is lost."""


class ToolError(Exception):
    """A refusal that the world means to give. Any other exception makes the trial inconclusive."""

    def __init__(self, message: str, *, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Request:
    query: Mapping[str, str]
    headers: Mapping[str, str]
    """With lower-case names."""
    body: bytes

    def json(self) -> dict[str, Any]:
        try:
            found = json.loads(self.body or b"{}")
        except (ValueError, RecursionError):
            found = None
        if not isinstance(found, dict):
            raise ToolError("The body should be a JSON object.")
        return found


@dataclass(frozen=True)
class Response:
    """Any other value that a method returns is sent as JSON, with status 200."""

    body: Any = None
    """Bytes are sent as they are, and anything else as JSON."""
    status: int = 200
    content_type: str = "application/json"


@dataclass(frozen=True)
class Endpoint:
    verb: str
    path: str
    is_tool: bool


class World:
    """Subclass it, keep state in attributes, and mark methods with `tool` or `route`. They run one at a time."""

    def start(self, url: str, folder: Path, private: Path) -> Mapping[str, str]:
        """Called before the target starts in `folder`. It cannot see `private`. Returns variables for it."""
        return {}

    def close(self) -> None:
        """Called after the verifiers."""

    @classmethod
    def endpoints(cls) -> dict[str, Endpoint]:
        """A method keeps its endpoint when a subclass overrides it."""
        members = ((name, member) for base in reversed(cls.__mro__) for name, member in vars(base).items())
        return {
            name: vars(m)["endpoint"]
            for name, m in members
            if inspect.isfunction(m) and "endpoint" in vars(m)
        }


def tool(method: Method) -> Method:
    """Serves `POST /tools/NAME`, with the arguments as a JSON object. `GET /tools` lists each one's schema."""
    vars(method)["endpoint"] = Endpoint("POST", f"/tools/{method.__name__}", is_tool=True)
    return method


def route(verb: str, path: str) -> Callable[[Method], Method]:
    """Serves any path. The method takes a `Request`, then each `{part}`; `{part*}` may hold slashes."""

    def mark(method: Method) -> Method:
        vars(method)["endpoint"] = Endpoint(verb.upper(), path, is_tool=False)
        return method

    return mark
