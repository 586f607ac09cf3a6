"""Keeping the tracking comment current while a run works."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from forgehand.failures import ForgehandError
from forgehand.progress import Progress
from forgehand.publish import markdown
from forgehand.publish.tracking import TrackingComment

REFRESH_SECONDS = 15.0


@asynccontextmanager
async def showing_progress(
    tracking: TrackingComment, logs: str | None, also: Progress
) -> AsyncIterator[Progress]:
    """The first write comes before any work, so a token that cannot comment costs nothing at a provider."""
    latest = shown = "Starting"
    finished = asyncio.Event()

    def progress(doing: str, done: int = 0, total: int = 0) -> None:
        nonlocal latest
        latest = f"{doing}: {done} of {total} parts done" if total > 1 else doing
        also(doing, done, total)

    async def refresh() -> None:
        nonlocal shown
        while not finished.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(finished.wait(), REFRESH_SECONDS)
            if latest != shown and not finished.is_set():
                shown = latest
                with suppress(ForgehandError):  # The final write reports it, if it lasts.
                    await tracking.write(markdown.working(shown, logs), working=True)

    await tracking.write(markdown.working(shown, logs), working=True)
    refreshing = asyncio.create_task(refresh())
    try:
        yield progress
    finally:
        finished.set()
        await refreshing
