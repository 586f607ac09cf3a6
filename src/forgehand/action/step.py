"""A job's main step: from its event to a result, watched, and journalled for the post-step."""

import asyncio
from collections.abc import Callable, Sequence

import psutil

from forgehand.action import outputs
from forgehand.action.environment import CiEvent
from forgehand.action.journal import Entry, Journal
from forgehand.action.memory import Gauge
from forgehand.action.watchdog import Watchdog
from forgehand.config.action import Action
from forgehand.config.schema import Settings
from forgehand.failures import as_error, docs_location
from forgehand.forges.connect import connect
from forgehand.forges.events import Event, Ignored
from forgehand.models.spec import ModelSpec
from forgehand.publish.tracking import TrackingComment
from forgehand.publish.working import describe
from forgehand.result import Failure, Result
from forgehand.runs.run import Run
from forgehand.tasks.event import EventTask, failure_of, record_skip
from forgehand.tasks.host import Host
from forgehand.triggers.decision import Start
from forgehand.triggers.screen import screen

_CANNOT_COMMENT = ("forge_auth", "token_permissions")


class MainStep:
    def __init__(
        self, ci: CiEvent, log: Callable[[str], None], preload: Callable[[Sequence[ModelSpec]], None]
    ) -> None:
        self._ci, self._preload = ci, preload
        self._host = Host(
            ci.env,
            self._progress,
            on_start=self._started,
            on_tracking=self._tracked,
            logs=ci.logs_url,
        )
        self._log: Callable[[str], None] = lambda line: log(self._host.redact(line))
        self._journal, self._gauge = Journal(ci), Gauge()
        self._watchdog = Watchdog(self._journal, self._gauge, self._log, docs_location(ci.env))
        self._settings = Action()
        self._tracking: TrackingComment | None = None

    async def run(self) -> Result:
        """Raises ForgehandError if no run could start."""
        ci = self._ci
        try:
            result = await self._handle(ci.event)
        except (Exception, asyncio.CancelledError) as raised:  # noqa: BLE001 - raised again, with its cause
            failure = failure_of(raised, self._host)
            self._close_journal(failure)
            outputs.publish_refusal(ci.env, failure, ci.logs_url)
            raise as_error(raised) from None
        self._close_journal(result.failure)
        if result.status == "skipped":
            self._log(f"Skipped: {result.skip_reason}")
        outputs.publish_result(ci.env, result, ci.logs_url)
        return result

    def exit_code(self, result: Result) -> int:
        if result.exit_code == 1 and not self._settings.fail_on_block:
            return 3 if result.status in ("failed", "partial") else 0
        return result.exit_code

    async def _handle(self, event: Event | Ignored) -> Result:
        if isinstance(event, Ignored):
            return await record_skip(self._host, self._ci.repo.url, event)
        if screened := screen(event):
            return await record_skip(self._host, self._ci.repo.url, screened)
        process = psutil.Process()
        self._journal.begin(
            Entry(pid=process.pid, process_started=process.create_time(), kills=self._gauge.kills())
        )
        async with self._watchdog.watching(), connect(event.repo, self._ci.env, needs_token=True) as forge:
            return await EventTask(self._host, forge, event, on_settings=self._configured).run()

    def _close_journal(self, failure: Failure | None) -> None:
        """Unless the post-step has work: an edit notifies nobody of a cancel, and one that failed is tried again."""
        is_unsaid = self._tracking and not self._tracking.is_final
        if failure and (
            failure.category == "cancelled" or (is_unsaid and failure.category not in _CANNOT_COMMENT)
        ):
            self._journal.update(failure=failure)
        else:
            self._journal.close()

    def _configured(self, settings: Settings) -> None:
        self._settings = settings.action
        self._watchdog.limit_mb = settings.action.max_memory_mb

    def _started(self, run: Run, models: Sequence[ModelSpec]) -> None:
        if (result := run.result).mode != "none":
            self._journal.update(run_id=run.id)
            self._log(f"Working on {result.target} with {result.model or 'the built-in checks'}")
            self._preload(models)

    def _tracked(self, tracking: TrackingComment, start: Start) -> None:
        self._tracking = tracking
        remark = start.remark
        asked_in = remark.comment_id if remark and remark.inline is not False else None
        self._journal.update(comment=tracking.name, asked_in=asked_in)

    def _progress(self, doing: str, done: int = 0, total: int = 0) -> None:
        if (line := self._host.redact(describe(doing, done, total))) != self._watchdog.doing:
            self._watchdog.doing = line
            self._journal.update(doing=line)
            self._log(line)
