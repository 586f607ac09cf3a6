"""Waiting for a commit's checks."""

import asyncio
import time
from collections.abc import Sequence
from typing import Literal

from forgehand.config.workflows import Workflows
from forgehand.forges.forge import Forge
from forgehand.forges.records import FailedCheck
from forgehand.publish.tracking import until_settled

_LONGEST_POLL_SECONDS = 20


async def watch(
    forge: Forge, sha: str, settings: Workflows
) -> Sequence[FailedCheck] | Literal["none", "running"]:
    """The checks that failed, as soon as one has. If all have passed, that is none of them."""
    started = time.monotonic()
    while True:
        # In this order, so that a check which fails between the two questions is not taken to have passed.
        progress = await until_settled(lambda: forge.check_progress(sha), lambda: asyncio.sleep(0))
        if progress != "none":
            failed = await until_settled(lambda: forge.failed_checks(sha), lambda: asyncio.sleep(0))
            if failed or progress == "finished":
                return failed
        waited = time.monotonic() - started
        left = (
            settings.checks_start_seconds if progress == "none" else settings.checks_minutes * 60
        ) - waited
        if left <= 0:
            return progress
        await asyncio.sleep(min(left, 0.5 + waited / 4, _LONGEST_POLL_SECONDS))
