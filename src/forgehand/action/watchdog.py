"""A thread that watches the run's memory and pulse, and keeps the journal current."""

import asyncio
import faulthandler
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from threading import Event, Thread

import psutil

from forgehand.action.journal import Journal
from forgehand.action.memory import Gauge, Reading
from forgehand.failures import ForgehandError
from forgehand.result import Failure

TICK_SECONDS = 0.25
STALL_SECONDS = 30.0
_STDERR = 2


class Watchdog:
    def __init__(self, journal: Journal, gauge: Gauge, log: Callable[[str], None], docs: str) -> None:
        self.doing = "Starting"
        self.limit_mb: int | None = None
        self._journal, self._gauge, self._log, self._docs = journal, gauge, log, docs
        self._finished = Event()
        self._pulse = self._reported = time.monotonic()

    @asynccontextmanager
    async def watching(self) -> AsyncIterator[None]:
        """Cancels the current task with `out_of_memory` as its cause."""
        task = asyncio.current_task()
        assert task
        thread = Thread(target=self._watch, args=(task,), name="watchdog", daemon=True)
        with self._journal.crash_file.open("w") as crash_file:
            faulthandler.enable(crash_file)
            thread.start()
            try:
                yield
            finally:
                self._finished.set()
                thread.join()
                faulthandler.cancel_dump_traceback_later()
                faulthandler.enable(_STDERR)

    def _watch(self, task: asyncio.Task[object]) -> None:
        has_tripped = False
        while not self._finished.wait(TICK_SECONDS):
            # Native code that holds the interpreter's lock stops this thread too, but not that timer.
            faulthandler.dump_traceback_later(2 * STALL_SECONDS, file=_STDERR)
            task.get_loop().call_soon_threadsafe(self._beat)
            reading = self._gauge.tightest(self.limit_mb)
            self._journal.update(doing=self.doing, memory=str(reading))
            self._report_stall(reading)
            if reading.left < 0 and not has_tripped:
                has_tripped = True
                self._stop(task, reading)

    def _beat(self) -> None:
        self._pulse = time.monotonic()

    def _report_stall(self, reading: Reading) -> None:
        now = time.monotonic()
        if now - max(self._pulse, self._reported) >= STALL_SECONDS:
            self._reported = now
            self._log(
                f"The main thread has been stalled for {now - self._pulse:.0f} s. "
                f"Current work: {self.doing}. Memory: {reading}."
            )
            faulthandler.dump_traceback(_STDERR)

    def _stop(self, task: asyncio.Task[object], reading: Reading) -> None:
        error = ForgehandError("out_of_memory", f"Memory use reached {reading}, so the run was stopped.")
        self._journal.update(failure=Failure.of(error, self._docs))
        self._log(error.message)
        # A child, such as git, may be what is growing, and would outlive the run.
        children = psutil.Process().children(recursive=True)
        task.get_loop().call_soon_threadsafe(task.cancel, error)
        for child in children:
            with suppress(psutil.Error):
                child.kill()
