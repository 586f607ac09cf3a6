"""Verifiers, and what they are given."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from forgehand.lab.api.world import Call, World

W = TypeVar("W", bound=World)


@dataclass(frozen=True)
class Evidence:
    source: str
    text: str


@dataclass(frozen=True, kw_only=True)
class Check:
    expected: object
    observed: object
    explanation: str
    evidence: Sequence[Call | Evidence] = ()
    """With none, the check cites the list of all calls."""
    passed: bool | None = None
    """By default, whether `observed` equals `expected`."""


@dataclass(frozen=True)
class Trial(Generic[W]):
    """What is left when the target has ended."""

    world: W
    task: str
    output: Evidence
    """The target's standard output and error."""
    exit_code: int
    folder: Path
    """The target's working folder. It may hold links to anywhere, which `file` does not follow."""
    _calls: Sequence[Call]

    def calls(self, *tools: str) -> list[Call]:
        """The calls to these tools, or to any, in order."""
        if unknown := set(tools) - self.world.endpoints().keys():
            raise LookupError(f"{type(self.world).__name__} has no tool {min(unknown)!r}")
        return [call for call in self._calls if not tools or call.tool in tools]

    def file(self, path: str) -> Evidence | None:
        """A file that the target left in its working folder."""
        try:
            real = (self.folder / path).resolve()
        except RuntimeError:  # A loop of links.
            return None
        if not (real.is_relative_to(self.folder) and real.is_file()):
            return None
        return Evidence(f"file {path}", real.read_text(encoding="utf-8", errors="replace"))


@dataclass(frozen=True)
class Judged:
    name: str
    criterion: str


@dataclass(frozen=True)
class Advisory(Generic[W]):
    verifier: Callable[[Trial[W]], Check | Iterable[Check]] | Judged


Verifier = Callable[[Trial[W]], Check | Iterable[Check]] | Judged | Advisory[W]


def judged(name: str, criterion: str) -> Judged:
    """A model decides whether the task, the calls and the output meet `criterion`, and must quote its evidence."""
    return Judged(name, criterion)


def advisory(verifier: Callable[[Trial[W]], Check | Iterable[Check]] | Judged) -> Advisory[Any]:
    """Its checks are reported, but fail no trial. Also works as a decorator."""
    return Advisory(verifier)
