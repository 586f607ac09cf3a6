"""Calls that are under way. They outlast their callers, who often give up on a slow model and ask again."""

import asyncio
from collections.abc import Awaitable
from typing import Any

from pydantic_ai.messages import ModelResponse

from forgehand.gateway.call import Call, Upstream


class Pending:
    def __init__(self, upstream: Upstream) -> None:
        self._upstream = upstream
        self._tasks: set[asyncio.Future[ModelResponse]] = set()
        self._abandoned: dict[str, asyncio.Future[ModelResponse]] = {}

    async def answer(self, call: Call, hang_up: Awaitable[object]) -> ModelResponse | None:
        """None if `hang_up` ends first. The same call then gets that reply, and is not paid for twice."""
        task = self._abandoned.pop(call.digest(), None) if self._abandoned else None
        task = task or asyncio.ensure_future(self._upstream(call))
        self._tasks.add(task)
        gone: asyncio.Future[Any] = asyncio.ensure_future(hang_up)
        try:
            await asyncio.wait([task, gone], return_when=asyncio.FIRST_COMPLETED)
        finally:
            gone.cancel()
        if not task.done():
            self._abandoned[call.digest()] = task
            return None
        self._tasks.remove(task)
        return task.result()

    async def aclose(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
