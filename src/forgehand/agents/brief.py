"""What a mode asks of an agent, and what it gets back. Nothing here loads a model library."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from pydantic import BaseModel

from forgehand.failures import ForgehandError

Arguments = TypeVar("Arguments", bound=BaseModel)
Submission = TypeVar("Submission", bound=BaseModel)


@dataclass(frozen=True, slots=True)
class Tool(Generic[Arguments]):
    name: str
    description: str
    arguments: type[Arguments]
    run: Callable[[Arguments], Awaitable[str]]
    repeatable: bool = False
    """Whether the same call can give a new answer, as running the tests after an edit does."""


@dataclass(frozen=True, slots=True)
class Brief(Generic[Submission]):
    name: str
    """Tells this conversation from the run's others, such as `shard 2`."""
    instructions: str
    prompt: str
    submission: type[Submission]
    """The arguments of `submit`, the tool that ends every conversation."""
    tools: Sequence[Tool[Any]] = ()
    objection: Callable[[Submission], Awaitable[str | None]] | None = None
    """Says what is wrong with a well-formed submission, which is then asked for again."""
    read_prose: Callable[[str], Submission | None] | None = None
    """Turns a prose reply into a submission where its meaning is plain, in place of a repair."""
    admits: Callable[[str], bool] = lambda name: True
    """Which of the operator's further tools, `fetch` and those of MCP servers, may join `tools`."""
    denial: Callable[[str], str | None] = lambda name: None
    """What to say to a call of a tool that is withheld on purpose."""


@dataclass(frozen=True, slots=True)
class Answer(Generic[Submission]):
    submission: Submission
    model: str
    """The model that gave it: a fallback, if one was used."""
    from_prose: bool = False
    cut_short: ForgehandError | None = None
    """The limit that forced a best-effort answer."""


class Agent(Protocol):
    async def run(self, brief: Brief[Submission]) -> Answer[Submission]:
        """Hold one conversation. Any number may run at once.

        Raises ForgehandError when no usable answer came. Its category is `context_overflow` or
        `output_truncated` where a smaller brief may still succeed.
        """
