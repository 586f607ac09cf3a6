"""The parts of an evaluation."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from random import Random
from typing import Any, Generic

from forgehand.lab.api.checks import Verifier, W
from forgehand.lab.api.world import Fault


@dataclass(frozen=True)
class Target:
    """The real agent. It runs in a sandbox, and reaches only its world and the gateway."""

    command: str
    """A shell command. `$TASK` is the scenario's task, and `$AGENT` a read-only copy of the agent's files."""
    _: KW_ONLY
    files: Sequence[str] = (".",)
    """What goes into `$AGENT`, from the folder above `forgehand-lab`. Files that git ignores never do."""
    build: Sequence[str] = ()
    """Commands that run once in `$AGENT`, in the sandbox, with the network."""
    image: str | None = None
    """Run in this image, under Podman or Docker."""
    path: Sequence[str] = ()
    """Folders of installed programs that go first on PATH, such as `.venv/bin`."""
    env: Mapping[str, str] = field(default_factory=dict)
    """`{world}` in a value stands for the world's URL."""
    seconds: float = 120
    exit_codes: Sequence[int] = (0,)
    """Any other means that the agent crashed, which makes the trial inconclusive."""


@dataclass(frozen=True)
class Gateway:
    """The model that answers the target, whichever it asks for. The provider's key stays with forgehand."""

    model: str
    """`provider/name`. `lab run --model` replaces it."""
    _: KW_ONLY
    judge: str | None = None
    """The model for `judged` checks, by default `model`. `lab run --model` leaves it alone."""


@dataclass(frozen=True, kw_only=True)
class Coverage:
    behaviours: Mapping[str, str]
    """A name and a sentence for each. Some scenario must cover each one."""
    tools: Sequence[str] = ()
    """Those that the scenarios should exercise. A run names any that no trial called."""


@dataclass(frozen=True)
class Scenario(Generic[W]):
    name: str
    task: str
    world: Callable[[Random], W]
    """Builds a fresh world for each trial, from that trial's seeded generator."""
    verifiers: Sequence[Verifier[W]]
    _: KW_ONLY
    covers: Sequence[str]
    faults: Sequence[Fault] = ()


@dataclass(frozen=True)
class Evaluation:
    """Assign it to a name at the top level of `evaluations.py`."""

    name: str
    _: KW_ONLY
    target: Target
    gateway: Gateway | None
    """None for an agent that calls no model."""
    coverage: Coverage
    scenarios: Sequence[Scenario[Any]]
    trials: int = 3
    """Of each scenario."""
    pass_rate: float = 1.0
    """The share of each scenario's trials that must pass."""
    host_seconds: float = 60
    """The time limit for building a world, and for each verifier."""


def placeholder(what: str) -> Any:
    """Marks a part that is still to be written. An evaluation that holds one does not validate."""
    raise NotImplementedError(f"A placeholder is left: {what}")
