"""What a job's main step leaves on disk for its post-step, in case it cannot report for itself."""

import shutil
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from threading import Lock

from forgehand.action.environment import CiEvent
from forgehand.failures import ForgehandError
from forgehand.home import Home
from forgehand.result import Failure, Record


class Entry(Record):
    """Holds no text from the event, the repository or a model, except a failure that is already redacted."""

    pid: int
    process_started: float
    kills: int
    """`Gauge.kills` at the start."""
    doing: str = "Starting"
    memory: str = "not yet measured"
    run_id: str = ""
    comment: str | None = None
    """The name of the tracking comment, once someone is waiting for it."""
    asked_in: str | None = None
    """The comment that started the run, if it may be in a conversation on a line."""
    failure: Failure | None = None
    """Why the run was stopped, where it got to know."""


class Journal:
    def __init__(self, ci: CiEvent) -> None:
        # Jobs of one matrix have the same `attempt`, but a temporary folder each.
        parent = Path(ci.env.get("RUNNER_TEMP") or Home.of(ci.env).data)
        self._folder = (
            parent / f"forgehand-job-{sha256(f'{ci.repo.url} {ci.attempt}'.encode()).hexdigest()[:16]}"
        )
        self._file = self._folder / "entry.json"
        self.crash_file = self._folder / "crash.txt"
        self._writing = Lock()

    def begin(self, entry: Entry) -> None:
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._write(entry)
        except OSError as error:
            raise ForgehandError("storage", f"Cannot write to {self._folder}: {error.strerror}.") from None

    def update(self, **changes: object) -> None:
        with self._writing, suppress(OSError):  # A full disk must not stop the watchdog or the report.
            if entry := self.read():
                self._write(entry.model_copy(update=changes))

    def read(self) -> Entry | None:
        return Entry.model_validate_json(self._file.read_bytes()) if self._file.exists() else None

    def stack(self) -> str:
        """Where each thread was at a hard crash: files and functions, and never a value."""
        return self.crash_file.read_text(errors="replace") if self.crash_file.exists() else ""

    def close(self) -> None:
        with self._writing:
            shutil.rmtree(self._folder, ignore_errors=True)

    def _write(self, entry: Entry) -> None:
        draft = self._file.with_suffix(".new")
        draft.write_text(entry.model_dump_json(), encoding="utf-8")
        draft.replace(self._file)
