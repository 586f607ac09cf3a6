"""Waiting on, and holding, work that runs in other tasks."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any, TypeVar

T = TypeVar("T")


async def first_of(*futures: asyncio.Future[Any]) -> None:
    await asyncio.wait(futures, return_when=asyncio.FIRST_COMPLETED)


async def run_until(work: asyncio.Task[Any], ending: asyncio.Future[Any]) -> None:
    """Returns once `work` is over, which it is made to be as soon as `ending` is."""
    try:
        await first_of(work, ending)
    finally:
        work.cancel()
        await asyncio.wait([work])


@asynccontextmanager
async def held(context: AbstractAsyncContextManager[T]) -> AsyncIterator[T]:
    """For the MCP library's contexts, which must be left in the task that entered them.

    They also cancel that task when a connection breaks, and wrap its errors in a group.
    """
    entered: asyncio.Future[T] = asyncio.Future()
    leave = asyncio.Event()

    async def hold() -> None:
        async with context as value:
            entered.set_result(value)
            await leave.wait()

    holding = asyncio.create_task(hold())
    try:
        await first_of(entered, holding)
        if not entered.done():
            holding.result()
        yield entered.result()
    finally:
        leave.set()
        if not entered.done():
            holding.cancel()
        await asyncio.gather(holding, return_exceptions=True)
