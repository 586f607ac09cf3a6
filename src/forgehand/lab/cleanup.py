"""Removes what one run made, and nothing else.

A run owns one folder, which it keeps locked while it lives, and the processes that carry its label.
"""

import fcntl
import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from forgehand.failures import ForgehandError
from forgehand.home import Home

LABEL = "FORGEHAND_LAB_RUN"
_PATIENCE_SECONDS = 3


@dataclass(frozen=True, slots=True)
class Claim:
    folder: Path

    @property
    def run_id(self) -> str:
        return self.folder.name

    @property
    def scratch(self) -> Path:
        return self.folder / "scratch"

    def sweep(self) -> list[str]:
        """Gives what could not be removed. The scratch folder goes last, so it exists while anything does."""
        left = [f"process {process.pid}" for process in _end_labelled(self.run_id)]
        return [] if not left and remove(self.scratch) else [*left, f"folder {self.scratch}"]


@contextmanager
def claimed(home: Home, run_id: str) -> Iterator[Claim]:
    """On leaving, a folder with leftovers stays, for the next command to try again."""
    folder = home.data.resolve() / "lab" / run_id
    draft = folder.with_name(f".{run_id}")  # Hidden until it is locked.
    try:
        home.data.mkdir(mode=0o700, parents=True, exist_ok=True)
        (draft / "scratch").mkdir(mode=0o700, parents=True)
    except OSError as error:
        raise ForgehandError("storage", f"{draft} cannot be created: {error.strerror}.") from None
    with _locked(draft):
        claim = Claim(draft.rename(folder))
        try:
            yield claim
        finally:
            if not (claim.scratch.exists() and claim.sweep()):
                remove(folder)


def abandoned(home: Home) -> Iterator[Claim]:
    """Each is locked while the caller has it. The system drops a lock when its holder dies, however it dies."""
    for folder in sorted((home.data.resolve() / "lab").glob("[0-9]*")):
        with suppress(BlockingIOError, FileNotFoundError, NotADirectoryError), _locked(folder):
            yield Claim(folder)


def remove(folder: Path) -> bool:
    try:
        shutil.rmtree(folder)
    except FileNotFoundError:
        pass
    except (OSError, RecursionError):  # A target may leave read-only folders, or any depth of them.
        script = 'chmod -R u+rwx "$0"; rm -rf "$0"'
        subprocess.run(
            ["/bin/sh", "-c", script, folder], env={"PATH": os.defpath}, capture_output=True, check=False
        )
    return not folder.exists()


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(handle)


def _end_labelled(run_id: str) -> list[psutil.Process]:
    """psutil signals a process only while its id and its start time are both those that it saw."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while (found := list(_labelled(run_id))) and time.monotonic() < deadline:
        for process in found:
            with suppress(psutil.Error):
                process.kill()
        time.sleep(0.01)
    return found


def _labelled(run_id: str) -> Iterator[psutil.Process]:
    for pid in set(psutil.pids()) - {os.getpid()}:
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if process.uids().real == os.getuid() and process.environ().get(LABEL) == run_id:
                yield process
