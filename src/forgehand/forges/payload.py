"""Typed reading of an event's JSON, by dotted path."""

from dataclasses import dataclass, replace
from typing import TypeVar

from forgehand.forges.records import ForgeKind, Repo

T = TypeVar("T")


class MalformedPayload(Exception):
    pass


@dataclass(frozen=True, slots=True)
class Payload:
    data: object
    kind: ForgeKind
    server: str

    def get(self, path: str, expected: type[T]) -> T | None:
        """None if the field is absent or null."""
        value = self.data
        for key in path.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        if value is None or type(value) is expected:
            return value
        raise MalformedPayload(f"`{path}` has the wrong type")

    def require(self, path: str, expected: type[T]) -> T:
        value = self.get(path, expected)
        if value is None or value == "":
            raise MalformedPayload(f"`{path}` is missing")
        return value

    def text(self, path: str) -> str:
        return self.get(path, str) or ""

    def id(self, path: str) -> str:
        return str(self.require(path, int))

    def names(self, path: str, key: str) -> tuple[str, ...]:
        """One field of each object in a list."""
        return tuple(replace(self, data=item).require(key, str) for item in self.get(path, list) or ())

    def repo(self, path: str) -> Repo:
        name = self.require(path, str)
        if "/" not in name or {"", ".", ".."} & set(name.split("/")):
            raise MalformedPayload(f"`{path}` is not the name of a repository")
        return Repo(self.kind, self.server, name)
