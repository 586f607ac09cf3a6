"""What `serve` and `worker` both do first."""

import gc
import os
import time
from pathlib import Path
from threading import Thread

from forgehand.server.logs import start_logging
from forgehand.server.service import Service

_RELOAD_SECONDS = 0.5
_ALLOCATIONS_BETWEEN_COLLECTIONS = 10_000


def open_service(config: Path) -> Service:
    """With the log started, and the file watched."""
    service = Service.open(config, os.environ)
    live = service.live

    def redact(text: str) -> str:
        return live.current.log_redactor(text)

    def watch() -> None:
        while True:
            time.sleep(_RELOAD_SECONDS)
            live.refresh()

    start_logging(live.at_start.log_format, redact)
    Thread(target=watch, daemon=True).start()
    return service


def settle_memory() -> None:
    """Once imports are done. A short command collects next to no garbage, and a server must."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
