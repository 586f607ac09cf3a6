"""Check runs and commit statuses, with the end of each failed Actions job's log."""

import asyncio
import re
from typing import Any
from urllib.parse import quote

from forgehand.forges.http import Api, ForgeError
from forgehand.forges.markup import LOG_BYTES, log_tail
from forgehand.forges.records import CheckProgress, FailedCheck, progress_of
from forgehand.vcs.change import decode

_TIMESTAMP = re.compile(r"^\d{4}-\d\d-\d\dT[\d:.]+Z ", re.M)
_PAGE = {"per_page": 100}


async def progress(api: Api, repo_path: str, sha: str) -> CheckProgress:
    runs, statuses = await _runs_and_statuses(api, repo_path, sha)
    unfinished = [run["status"] != "completed" for run in runs]
    return progress_of(unfinished + [status["state"] == "pending" for status in statuses])


async def failed_checks(api: Api, repo_path: str, sha: str) -> list[FailedCheck]:
    runs, statuses = await _runs_and_statuses(api, repo_path, sha)
    failed = [run for run in runs if run["conclusion"] in ("failure", "timed_out")]
    logs = await asyncio.gather(*(_log(api, repo_path, run) for run in failed))
    return [
        FailedCheck(run["name"], run["html_url"] or run["details_url"] or "", log or _description(run))
        for run, log in zip(failed, logs, strict=True)
    ] + [
        FailedCheck(status["context"], status["target_url"] or "", status["description"] or "")
        for status in statuses
        if status["state"] in ("failure", "error")
    ]


async def _runs_and_statuses(api: Api, repo_path: str, sha: str) -> tuple[list[Any], list[Any]]:
    commit = f"{repo_path}/commits/{quote(sha, safe='')}"
    runs = await api.pages(
        f"{commit}/check-runs", needs="the `checks: read` permission", params=_PAGE, key="check_runs"
    )
    statuses = await api.pages(
        f"{commit}/status", needs="the `statuses: read` permission", params=_PAGE, key="statuses"
    )
    return runs, statuses


async def _log(api: Api, repo_path: str, run: Any) -> str:
    if (run["app"] or {}).get("slug") != "github-actions":
        return ""
    path = f"{repo_path}/actions/jobs/{run['id']}/logs"
    try:
        reply = await api.send("GET", path, needs="the `actions: read` permission", tail=LOG_BYTES)
    except ForgeError:
        # Logs expire, and their storage is another host that a firewall may block.
        return ""
    log = _TIMESTAMP.sub("", decode(reply.body))
    # The runner's own clean-up follows the last error.
    before, error, after = log.rpartition("##[error]")
    return log_tail(before + error + after.partition("\n")[0] if error else log)


def _description(run: Any) -> str:
    return log_tail("\n".join(run["output"][part] or "" for part in ("title", "summary", "text")))
