"""Keeps a model's replies in a file, and gives them again at no cost."""

from collections import defaultdict, deque
from pathlib import Path

from pydantic import BaseModel, ValidationError
from pydantic_ai.messages import ModelResponse

from forgehand.failures import ForgehandError
from forgehand.gateway.call import Call, Upstream, text_of


class _Entry(BaseModel):
    request: str
    """A digest: prompts are not kept."""
    response: ModelResponse


class Recorder:
    """An `Upstream` that passes each call on, and appends the reply to a file of JSON lines."""

    def __init__(self, upstream: Upstream, path: Path) -> None:
        self._upstream, self._path = upstream, path

    async def __call__(self, call: Call) -> ModelResponse:
        response = await self._upstream(call)
        with self._path.open("a", encoding="utf-8") as file:
            file.write(_Entry(request=call.digest(), response=response).model_dump_json() + "\n")
        return response


class Replayer:
    """An `Upstream` that answers from a `Recorder`'s file. Equal calls get their replies in order."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._replies: dict[str, deque[ModelResponse]] = defaultdict(deque)
        try:
            lines = path.read_text(encoding="utf-8-sig").split("\n")
            for entry in (_Entry.model_validate_json(line) for line in lines if line.strip()):
                self._replies[entry.request].append(entry.response)
        except (OSError, UnicodeError, ValidationError) as error:
            message = f"{path} is not a readable recording."
            raise ForgehandError("not_recorded", message, details=str(error)) from None

    async def __call__(self, call: Call) -> ModelResponse:
        if replies := self._replies[call.digest()]:
            return replies.popleft()
        message = f"{self._path.name} holds no reply to this request, which ends: {text_of(call.parts[-1])[-200:]!r}."
        raise ForgehandError("not_recorded", message)
