"""Serves an ASGI application on loopback, inside the running event loop."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn import Config
from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.server import ServerState


@asynccontextmanager
async def listening(app: ASGIApp) -> AsyncIterator[int]:
    """Gives the port. Leaving cancels every request that is still open, and waits for it."""

    async def quiet(scope: Scope, receive: Receive, send: Send) -> None:
        with suppress(asyncio.CancelledError):  # uvicorn would log it as a crash.
            await app(scope, receive, send)

    # uvicorn's own server takes over the process's signals, and polls for a tenth of a second as it stops.
    config = Config(quiet, log_config=None, ws="none", proxy_headers=False, timeout_keep_alive=3600)
    state = ServerState()
    loop = asyncio.get_running_loop()
    server = await loop.create_server(lambda: H11Protocol(config, state, {}), "127.0.0.1", 0)
    try:
        yield server.sockets[0].getsockname()[1]
    finally:
        server.close()
        for connection in list(state.connections):
            connection.transport.abort()
        await asyncio.sleep(0)  # Lets each request learn that its connection is gone.
        for task in state.tasks:
            task.cancel()
        await asyncio.gather(*state.tasks, return_exceptions=True)
