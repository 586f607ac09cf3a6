"""What a back end is given, and what it must answer."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Protocol

TEMP = Path("/tmp")
CACHE = Path("/var/cache/forgehand")


@dataclass(frozen=True, slots=True)
class Places:
    """Paths on the host. `scratch` is deleted with the sandbox, and commands can write only its `temp`."""

    work_tree: Path
    readable: tuple[Path, ...]
    cache: Path
    scratch: Path

    @property
    def temp(self) -> Path:
        return self.scratch / "temp"

    def outside(self, paths: Iterable[Path]) -> list[Path]:
        """Leave out paths in the work tree, which a command could swap for a link to anywhere."""
        return [path for path in paths if not path.is_relative_to(self.work_tree)]


@dataclass(frozen=True, slots=True)
class Job:
    command: str
    env: Mapping[str, str]
    network: bool = False
    cached: bool = False
    writable: bool = True
    """Whether it may write the work tree."""
    linked: bool = False
    """Whether it starts with `Backend.python`, to be joined to the host."""

    @property
    def argv(self) -> list[str]:
        return ["/bin/sh", "-c", _launch_script(), "sandbox", self.command]


@dataclass(frozen=True, slots=True)
class Launch:
    """A host process that ends, with all that it started, when its standard input closes.

    If it has not within a moment, `force` is called with its id.
    """

    argv: Sequence[str]
    env: Mapping[str, str]
    force: Callable[[int], None]


class Backend(Protocol):
    """`temp`, `cache` and `python` are as commands see them; `variables` are what this back end's tools need."""

    temp: Path
    cache: Path
    variables: Mapping[str, str]
    python: str = "python3"
    shares_host_network: bool = True
    """Whether a command that has the network has the host's own loopback."""

    def launch(self, job: Job) -> Launch: ...

    def close(self) -> None:
        """Undo any change made to the host."""
        return


@cache
def _launch_script() -> str:
    return (files(__package__) / "launch.sh").read_text(encoding="utf-8")
