"""Jobs and external statuses, with the end of each failed job's log."""

import asyncio
import re
from typing import Any

from forgehand.forges.gitlab.project import READ, Project, segment
from forgehand.forges.http import ForgeError
from forgehand.forges.markup import LOG_BYTES, log_tail
from forgehand.forges.records import CheckProgress, FailedCheck, progress_of
from forgehand.vcs.change import decode

_RUNNER_MARKS = re.compile(
    r"^\d{4}-\d\d-\d\dT[\d:.]+Z \w\w[OE][ +]|section_(start|end):\d+:\S{1,200}\r", re.M
)
_UNFINISHED = ("created", "waiting_for_resource", "preparing", "pending", "running")


async def progress(project: Project, sha: str) -> CheckProgress:
    return progress_of([status["status"] in _UNFINISHED for status in await _statuses(project, sha)])


async def failed_checks(project: Project, sha: str) -> list[FailedCheck]:
    statuses = await _statuses(project, sha)
    failed = [status for status in statuses if status["status"] == "failed" and not status["allow_failure"]]
    return await asyncio.gather(*(_check(project, status) for status in failed))


async def _statuses(project: Project, sha: str) -> list[Any]:
    return await project.pages(f"repository/commits/{segment(sha)}/statuses")


async def _check(project: Project, status: Any) -> FailedCheck:
    """A job's status has the job's id. An external status has no log."""
    description = status["description"] or ""
    path = f"{project.path}/jobs/{status['id']}/trace"
    try:
        reply = await project.api.send("GET", path, needs=READ, tail=LOG_BYTES)
    except ForgeError:
        return FailedCheck(status["name"], status["target_url"] or "", description)
    log = log_tail(_RUNNER_MARKS.sub("", decode(reply.body)))
    return FailedCheck(status["name"], f"{project.repo.url}/-/jobs/{status['id']}", log or description)
