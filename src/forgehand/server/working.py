"""The `worker` process."""

import asyncio
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from threading import Thread

from forgehand.config.server import DEFAULT_WORKSPACE
from forgehand.failures import ForgehandError
from forgehand.models.choice import choose_models
from forgehand.models.preload import preload
from forgehand.server.process import open_service, settle_memory
from forgehand.server.setup import Setup
from forgehand.server.worker import Worker


def work(config: Path, *, attached: bool) -> None:
    if attached:
        Thread(target=_die_with_parent, daemon=True).start()
    service = open_service(config)
    _load_models(service.setup)
    settle_memory()
    sys.setswitchinterval(0.001)  # Or a thread that holds the database would wait long behind busy ones.
    worker, loop = Worker(service), asyncio.new_event_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, worker.stop)
    loop.run_until_complete(worker.run())


def _die_with_parent() -> None:
    """The server holds the other end of standard input."""
    sys.stdin.buffer.read()
    os._exit(3)


def _load_models(setup: Setup) -> None:
    """So that the first review does not wait for it."""
    with suppress(ForgehandError):  # Each run reports its own.
        env = setup.environment(None, DEFAULT_WORKSPACE)
        for model in choose_models(asyncio.run(setup.defaults(DEFAULT_WORKSPACE)).settings, env):
            preload(model)
