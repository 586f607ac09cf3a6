"""Waiting for a commit's checks."""

import asyncio
import time
from collections.abc import Sequence
from typing import Literal

from forgehand.config.workflows import Workflows
from forgehand.forges.forge import Forge
from forgehand.forges.gitea.forge import Gitea
from forgehand.forges.github.forge import GitHub
from forgehand.forges.gitlab.forge import GitLab
from forgehand.forges.records import FailedCheck
from forgehand.publish.tracking import until_settled

_LONGEST_POLL_SECONDS = 20
_GITLAB_UNFINISHED = ("created", "waiting_for_resource", "preparing", "pending", "running")


async def watch(
    forge: Forge, sha: str, settings: Workflows
) -> Sequence[FailedCheck] | Literal["none", "running"]:
    """The checks that failed, as soon as one has. If all have passed, that is none of them."""
    started = time.monotonic()
    while True:
        # In this order, so that a check which fails between the two questions is not taken to have passed.
        running = await until_settled(lambda: _are_running(forge, sha), lambda: asyncio.sleep(0))
        failed = (
            await until_settled(lambda: forge.failed_checks(sha), lambda: asyncio.sleep(0)) if running else ()
        )
        if failed or (running and not any(running)):
            return failed
        waited = time.monotonic() - started
        left = (settings.checks_minutes * 60 if running else settings.checks_start_seconds) - waited
        if left <= 0:
            return "running" if running else "none"
        await asyncio.sleep(min(left, 0.5 + waited / 4, _LONGEST_POLL_SECONDS))


async def _are_running(forge: Forge, sha: str) -> list[bool]:
    """For each of the commit's checks."""
    if isinstance(forge, GitLab):
        statuses = await forge._project.pages(f"repository/commits/{sha}/statuses")
        return [status["status"] in _GITLAB_UNFINISHED for status in statuses]
    if isinstance(forge, GitHub):
        path = f"{forge._path}/commits/{sha}"
        runs = await forge._api.pages(
            f"{path}/check-runs", needs="the `checks: read` permission", key="check_runs"
        )
        statuses = await forge._api.pages(
            f"{path}/status", needs="the `statuses: read` permission", key="statuses"
        )
        return [run["status"] != "completed" for run in runs] + [
            one["state"] == "pending" for one in statuses
        ]
    assert isinstance(forge, Gitea)
    path, page = f"{forge._root}/commits/{sha}/status", {"limit": 50, "page": 1}
    statuses = await forge._api.pages(path, needs="the `read:repository` scope", params=page, key="statuses")
    return [status["status"] == "pending" for status in statuses]
