"""Run one host process to its end or its time limit."""

import asyncio
import os
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from forgehand.sandbox.backend import Launch
from forgehand.sandbox.output import Ends

TIMED_OUT = 124
_GRACE_SECONDS = 1


@dataclass(frozen=True, slots=True)
class Outcome:
    exit_code: int
    output: str
    timed_out: bool = False


async def execute(launch: Launch, seconds: float, secrets: Iterable[str] = ()) -> Outcome:
    loop, output, ended = asyncio.get_running_loop(), Ends(secrets), asyncio.Event()
    process = _start(launch)
    assert process.stdin and process.stdout
    pipe = process.stdout.fileno()

    def read() -> None:
        chunk = os.read(pipe, 1 << 16)
        output.add(chunk)
        if not chunk:
            loop.remove_reader(pipe)
            ended.set()

    loop.add_reader(pipe, read)
    try:
        with suppress(TimeoutError):
            await asyncio.wait_for(ended.wait(), seconds)
        timed_out = not ended.is_set()
    finally:
        process.stdin.close()
        try:
            await asyncio.shield(loop.run_in_executor(None, _reap, process, launch))
        finally:
            loop.remove_reader(pipe)
            process.stdout.close()
    if timed_out:
        notice = f"[Stopped after {seconds:g} s, the time limit set by limits.command_seconds.]"
        return Outcome(TIMED_OUT, f"{output.text().rstrip()}\n{notice}".lstrip("\n"), timed_out=True)
    return Outcome(process.returncode, output.text())


def kill_children(pid: int) -> None:
    import psutil

    with suppress(psutil.NoSuchProcess):
        for child in psutil.Process(pid).children():
            child.kill()


def _start(launch: Launch) -> subprocess.Popen[bytes]:
    # asyncio's own subprocesses are killed when cancelled as they start, which orphans a half-built sandbox.
    return subprocess.Popen(
        launch.argv,
        env=launch.env,
        cwd="/",
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )


def _reap(process: subprocess.Popen[bytes], launch: Launch) -> None:
    with suppress(subprocess.TimeoutExpired):
        process.wait(_GRACE_SECONDS)
        return
    launch.force(process.pid)
    with suppress(subprocess.TimeoutExpired):
        process.wait(_GRACE_SECONDS)
    process.kill()
    process.wait()
