"""forgehand's own agent. It loads the model libraries only when a conversation starts."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from forgehand.agents.brief import Answer, Brief, Submission
from forgehand.config.schema import Settings
from forgehand.failures import ForgehandError
from forgehand.models.budget import Budget
from forgehand.models.preload import preload
from forgehand.models.spec import ModelSpec

if TYPE_CHECKING:
    from forgehand.models.chain import Chain


class BuiltinAgent:
    def __init__(
        self,
        models: Sequence[ModelSpec],
        budget: Budget,
        settings: Settings,
        *,
        redact: Callable[[str], str],
        record: Callable[[dict[str, Any]], None],
    ) -> None:
        self.notes: list[str] = []
        """What the reader of the result should know, such as that a fallback answered."""
        self._models, self._budget, self._settings = models, budget, settings
        self._mask, self._record = redact, record
        self._chain: Chain | None = None
        self._starting = asyncio.Lock()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._chain:
            await self._chain.close()

    async def run(self, brief: Brief[Submission]) -> Answer[Submission]:
        chain = await self._start()
        from forgehand.agents.conversation import Conversation

        budget, log = self._budget, partial(self._log, brief.name)
        if budget.seconds_left == 0:
            raise budget.timeout()
        conversation = Conversation(brief, chain, budget, self._settings.limits.max_turns, self._redact, log)
        try:
            async with asyncio.timeout(budget.seconds_left):
                return await conversation.run()
        except TimeoutError:
            failure = budget.timeout()
        except ForgehandError as error:
            failure = error
        finally:
            budget.leave(conversation)
        if not conversation.doubted:
            raise failure
        return replace(
            conversation.doubted, cut_short=None if failure.category == "unusable_output" else failure
        )

    async def _start(self) -> "Chain":
        if not self._models:
            raise ForgehandError("no_model", "This needs a model, and `model` is `none` or not set.")
        async with self._starting:
            if not self._chain:
                await asyncio.to_thread(preload, self._models[0])
                from forgehand.models.chain import Chain

                rate_limit = self._settings.rate_limit
                self._chain = Chain(
                    self._models, self._budget, rate_limit, redact=self._redact, note=self._note
                )
        return self._chain

    def _redact(self, text: str) -> str:
        # A file name that is not UTF-8 holds lone surrogates, which no request can carry.
        return self._mask(text).encode(errors="replace").decode()

    def _note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)

    def _log(self, conversation: str, kind: str, /, **fields: object) -> None:
        self._record(
            {"conversation": conversation, "seconds": round(self._budget.elapsed, 3), "kind": kind, **fields}
        )
