"""Joins one command to the host while its network stays off: named loopback ports, and its standard streams."""

import asyncio
import os
import shlex
import socket
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from forgehand.sandbox.backend import Backend, Job

Talk = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]]
"""Reads a command's standard output and writes its standard input, which closes when this returns."""

_HANDOVER = Path(__file__).with_name("handover.py")
_LONGEST_LINE = 32_000_000
_MAX_CONNECTIONS = 128


@asynccontextmanager
async def linked(
    job: Job, backend: Backend, temp: Path, ports: Sequence[int], talk: Talk | None
) -> AsyncIterator[Job]:
    """Gives the job to run in place of `job`. `temp` is the sandbox's temp folder, as the host sees it."""
    if job.network and backend.shares_host_network:
        ports = ()
    name = f".link-{uuid.uuid4().hex}"
    arguments = [str(backend.temp / name), " ".join(map(str, ports)), "0 1" if talk else "", job.command]
    script = [backend.python, "-I", "-S", "-c", _HANDOVER.read_text(encoding="utf-8"), *arguments]
    with _listen(temp, name) as door:
        serving = asyncio.create_task(_serve(door, ports, talk))
        try:
            yield replace(job, command=f"exec {shlex.join(script)}", linked=True)
        finally:
            serving.cancel()
            await asyncio.wait([serving])
    if not serving.cancelled():
        serving.result()


def _listen(folder: Path, name: str) -> socket.socket:
    door, handle = socket.socket(socket.AF_UNIX), os.open(folder, os.O_PATH)
    try:
        door.bind(f"/proc/self/fd/{handle}/{name}")  # A socket's whole path may take only 107 bytes.
    finally:
        os.close(handle)
    (folder / name).chmod(0o666)  # For `runner`, whose commands are another user's.
    door.listen()
    door.setblocking(False)
    return door


async def _serve(door: socket.socket, ports: Sequence[int], talk: Talk | None) -> None:
    """Only the first caller is heard, and that is the script, since the command has not yet started."""
    loop = asyncio.get_running_loop()
    caller, _ = await loop.sock_accept(door)
    async with AsyncExitStack() as stack:
        stack.enter_context(caller)
        await _readable(caller)
        listeners = [socket.socket(fileno=handle) for handle in socket.recv_fds(caller, 1, len(ports))[1]]
        open_now: set[asyncio.StreamWriter] = set()
        stack.callback(_abort, open_now)
        for port, listener in zip(ports, listeners, strict=True):
            stack.callback(
                (await asyncio.start_server(partial(_forward, port, open_now), sock=listener)).close
            )
        if talk:
            reader = _Output(_LONGEST_LINE)
            protocol = asyncio.StreamReaderProtocol(reader)
            transport, _ = await loop.create_unix_connection(lambda: protocol, sock=caller.dup())
            writer = asyncio.StreamWriter(transport, protocol, reader, loop)
            stack.callback(writer.transport.abort)
            try:
                await talk(reader, writer)
            finally:
                with suppress(OSError):
                    writer.write_eof()
        await asyncio.Future()


class _Output(asyncio.StreamReader):
    def set_exception(self, exc: Exception) -> None:
        """A command that exits with input unread resets its socket, where a pipe would simply end."""
        self.feed_eof()


def _abort(writers: set[asyncio.StreamWriter]) -> None:
    for writer in writers:
        writer.transport.abort()


async def _readable(connection: socket.socket) -> None:
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(connection, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(connection)


async def _forward(
    port: int, open_now: set[asyncio.StreamWriter], reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    with closing(writer), suppress(OSError):
        if len(open_now) >= 2 * _MAX_CONNECTIONS:
            return
        host_reader, host_writer = await asyncio.open_connection("127.0.0.1", port)
        open_now |= {writer, host_writer}
        with closing(host_writer):
            await asyncio.gather(_copy(reader, host_writer), _copy(host_reader, writer))
        open_now -= {writer, host_writer}


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        while chunk := await reader.read(1 << 16):
            writer.write(chunk)
            await writer.drain()
        writer.write_eof()
    except OSError:
        writer.close()
