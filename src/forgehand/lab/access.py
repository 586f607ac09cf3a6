"""One trial's access to models: live, recorded or replayed."""

import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart

from forgehand.config.schema import RateLimit
from forgehand.failures import ForgehandError, as_error
from forgehand.gateway import Call, Recorder, Relay, Replayer, Upstream
from forgehand.gateway.call import Part, text_of
from forgehand.lab.records import Replies
from forgehand.models.chain import Chain
from forgehand.models.spec import ModelSpec
from forgehand.runs.run import Run

_AGENTS_OWN = ("context_overflow",)
"""Refusals that an agent brings on itself, and may recover from."""


class Models:
    """The run's, under its one budget. There is no fallback, as a result is about one model."""

    def __init__(
        self,
        specs: Sequence[ModelSpec],
        replies: Replies,
        limits: RateLimit,
        run: Run,
        redact: Callable[[str], str],
    ) -> None:
        self.replies, self.redact = replies, redact
        self.chains = {
            spec.name: Chain([spec], run.budget, limits, redact=redact, note=run.note) for spec in specs
        }

    async def close(self) -> None:
        for chain in self.chains.values():
            await chain.close()


class Access:
    def __init__(self, models: Models, recording: Path, draft: Path, aliases: Mapping[str, str]) -> None:
        """`aliases` give lasting names to what differs between runs, such as ports, so that a replay matches."""
        self.error: ForgehandError | None = None
        """The first failure, whether or not the caller took any notice of it."""
        self.exchanges: list[dict[str, Any]] = []
        self._models, self._recording, self._draft = models, recording, draft
        self._aliases = {} if models.replies == "live" else aliases
        self._asked_at: dict[object, float] = {}

    def to(self, model: str) -> Upstream:
        upstream = self._upstream(model)

        async def answer(call: Call) -> ModelResponse:
            self._asked_at[key := object()] = time.monotonic()
            try:
                response = await upstream(_aliased(call, self._aliases))
            except Exception as raised:  # noqa: BLE001 - whatever it is, it is not the agent's failure
                del self._asked_at[key]
                error = as_error(raised)
                self.error = self.error or (None if error.category in _AGENTS_OWN else error)
                raise error from None
            del self._asked_at[key]
            real = {alias: name for name, alias in self._aliases.items()}
            parts = [
                _renamed(part, real) for part in response.parts if isinstance(part, TextPart | ToolCallPart)
            ]
            self.exchanges.append(_exchange(call, parts, response.model_name or model))
            return replace(response, parts=[p for p in parts if isinstance(p, TextPart | ToolCallPart)])

        return answer

    @property
    def longest_wait(self) -> float | None:
        """Of the calls that have no answer."""
        return time.monotonic() - min(self._asked_at.values()) if self._asked_at else None

    def keep_recording(self) -> None:
        if self._models.replies == "record":
            self._recording.parent.mkdir(parents=True, exist_ok=True)
            self._draft.touch()
            shutil.copyfile(self._draft, self._recording)

    def _upstream(self, model: str) -> Upstream:
        if self._models.replies == "replay":
            return lambda call: self._replayer(call)  # noqa: PLW0108 - the file is read at the first call
        relay = Relay(self._models.chains[model], self._models.redact, lambda kind, /, **fields: None)
        return Recorder(relay, self._draft) if self._models.replies == "record" else relay

    @cached_property
    def _replayer(self) -> Replayer:
        return Replayer(self._recording)


def _exchange(call: Call, reply: Sequence[Part], model: str) -> dict[str, Any]:
    """Only what the request adds to its conversation, or a long one would be kept once for every turn."""
    replied = [place for place, part in enumerate(call.parts) if isinstance(part, TextPart | ToolCallPart)]
    added = [text_of(part) for part in call.parts[replied[-1] + 1 if replied else 0 :]]
    said = [
        f"{part.tool_name} {text_of(part)}" if isinstance(part, ToolCallPart) else text_of(part)
        for part in reply
    ]
    return {"model": model, "request": added if replied else [call.instructions, *added], "reply": said}


def _aliased(call: Call, names: Mapping[str, str]) -> Call:
    tools = (replace(tool, description=_swap(tool.description or "", names)) for tool in call.tools)
    return Call(
        _swap(call.instructions, names), tuple(_renamed(part, names) for part in call.parts), tuple(tools)
    )


def _renamed(part: Part, names: Mapping[str, str]) -> Part:
    if isinstance(part, ToolCallPart):
        return replace(part, args=_swap(text_of(part), names))
    return replace(part, content=_swap(text_of(part), names))


def _swap(text: str, names: Mapping[str, str]) -> str:
    for old, new in names.items():
        text = text.replace(old, new)
    return text
