"""forgehand's side of the process that runs evaluation code."""

import asyncio
import json
import socket
import subprocess
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from forgehand.failures import ForgehandError
from forgehand.lab.cleanup import LABEL
from forgehand.lab.plan import read_plan
from forgehand.lab.worker.channel import KEY_BYTES

LOAD_SECONDS = 60
_START = Path(__file__).with_name("worker") / "start.py"
_INHERITED = ("PATH", "HOME", "LANG", "LC_ALL", "TZ", LABEL)
_LONGEST_MESSAGE = 256_000_000
_LONGEST_CRASH = 1_000


class Conversation:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    def send(self, **message: object) -> None:
        self._writer.write(json.dumps(message).encode() + b"\n")

    def begin(self, scenario: str, seed: int, folder: Path, private: Path) -> None:
        """Have the world built."""
        self.send(scenario=scenario, seed=seed, folder=str(folder), private=str(private))

    async def receive(self, category: str, who: str, seconds: float) -> dict[str, Any]:
        """A crash, a hang or the end of the process is raised as `category`."""
        try:
            async with asyncio.timeout(seconds):
                # Text that is not valid Unicode could not be stored.
                line = json.dumps(json.loads(await self._reader.readline()), ensure_ascii=False)
        except TimeoutError:
            raise ForgehandError(category, f"{who} did not finish within {seconds:g} s.") from None
        except (ValueError, ConnectionError):
            raise ForgehandError(category, f"{who} ended its process without an answer.") from None
        message: dict[str, Any] = json.loads(line.encode(errors="replace"))
        if "crash" in message:
            raise crashed(category, who, message)
        return message


def crashed(category: str, who: str, crash: Mapping[str, str]) -> ForgehandError:
    return ForgehandError(
        category, f"{who} raised {crash['crash'][:_LONGEST_CRASH]}", details=crash["traceback"]
    )


class Evaluator:
    def __init__(self, control: socket.socket, described: Mapping[str, Any]) -> None:
        self.evaluations = read_plan(described["evaluations"])
        self.python: str = described["python"]
        self._control, self._keys = control, count()

    @asynccontextmanager
    async def fork(self) -> AsyncIterator[Conversation]:
        """A process for one trial. Leaving ends it, with its process group."""
        key, (ours, theirs) = next(self._keys).to_bytes(KEY_BYTES), socket.socketpair()
        with theirs, suppress(OSError):  # If the parent has died, the first answer is missing.
            socket.send_fds(self._control, [key], [theirs.fileno()])
        try:
            async with _conversation(ours) as conversation:
                yield conversation
        finally:
            with suppress(OSError):
                self._control.sendall(key)


@asynccontextmanager
async def open_evaluator(
    folder: Path, python: Path, env: Mapping[str, str], temp: Path
) -> AsyncIterator[Evaluator]:
    own = {"PYTHONHASHSEED": "0", "TMPDIR": str(temp)} | {
        name: env[name] for name in _INHERITED if name in env
    }
    control, theirs = socket.socketpair()
    with theirs:
        argv = [str(python), "-BPsu", str(_START), str(folder), str(theirs.fileno())]
        process = _start(argv, folder, own, theirs)
    try:
        async with _conversation(control.dup()) as conversation:
            described = await conversation.receive(
                "invalid_evaluation", "Loading evaluations.py", LOAD_SECONDS
            )
        yield Evaluator(control, described)
    finally:
        control.close()
        await asyncio.to_thread(_end, process)


def _start(
    argv: list[str], folder: Path, env: Mapping[str, str], theirs: socket.socket
) -> subprocess.Popen[bytes]:
    nowhere = subprocess.DEVNULL
    return subprocess.Popen(
        argv,
        cwd=folder,
        env=env,
        stdin=nowhere,
        stdout=nowhere,
        stderr=nowhere,
        pass_fds=[theirs.fileno()],
        start_new_session=True,
    )


def _end(process: subprocess.Popen[bytes]) -> None:
    with suppress(subprocess.TimeoutExpired):
        process.wait(1)
    process.kill()
    process.wait()


@asynccontextmanager
async def _conversation(connection: socket.socket) -> AsyncIterator[Conversation]:
    reader, writer = await asyncio.open_unix_connection(sock=connection, limit=_LONGEST_MESSAGE)
    try:
        yield Conversation(reader, writer)
    finally:
        writer.transport.abort()
