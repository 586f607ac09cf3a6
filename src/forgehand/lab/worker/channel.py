"""JSON lines between forgehand and evaluation code."""

import json
import socket
import traceback
from pathlib import Path
from typing import Any

KEY_BYTES = 8


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        self._connection, self._lines = connection, connection.makefile("rb")

    def send(self, **message: object) -> None:
        self._connection.sendall(json.dumps(message, default=repr).encode() + b"\n")

    def receive(self) -> Any:
        return json.loads(self._lines.readline())


def crash(error: BaseException, folder: Path) -> dict[str, str]:
    """Names the last line of the evaluation's own code that led to it."""
    own = [
        frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.startswith(str(folder))
    ]
    place = f" ({Path(own[-1].filename).relative_to(folder)}:{own[-1].lineno})" if own else ""
    return {
        "crash": f"{type(error).__name__}: {error}{place}",
        "traceback": "".join(traceback.format_exception(error)),
    }
