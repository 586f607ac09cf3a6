"""Running a server's command-line client."""

import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

DEADLINE_SECONDS = 600


@dataclass(frozen=True, slots=True)
class Running:
    output: IO[bytes]
    _process: subprocess.Popen[bytes]
    _errors: IO[bytes]

    def complaint(self) -> str:
        """Once the output has ended: why the command failed, or nothing if it did not."""
        if (code := self._process.wait()) < 0:
            return f"It was killed, or did not finish within {DEADLINE_SECONDS} seconds."
        self._errors.seek(0)
        return (self._errors.read().decode(errors="replace").strip() or f"Exit code {code}.") if code else ""


@contextmanager
def running(
    command: Sequence[str], env: Mapping[str, str], stdin: bytes, directory: Path | None = None
) -> Iterator[Running]:
    """Leaving stops the command. It has no terminal, so neither it nor an ssh that it starts can prompt."""
    with tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(
            command,
            env={**env, "SSH_ASKPASS": "false", "SSH_ASKPASS_REQUIRE": "force"},
            cwd=directory,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            start_new_session=True,
        )
        feeder = threading.Thread(target=_feed, args=(process.stdin, stdin), daemon=True)
        deadline = threading.Timer(DEADLINE_SECONDS, process.kill)
        deadline.daemon = True
        with process:
            try:
                feeder.start()
                deadline.start()
                yield Running(cast(IO[bytes], process.stdout), process, errors)
            finally:
                deadline.cancel()
                process.kill()
                feeder.join()


def _feed(pipe: IO[bytes], content: bytes) -> None:
    with suppress(BrokenPipeError), pipe:
        pipe.write(content)


def without(password: str, message: str) -> str:
    return (message.replace(password, "***") if password else message)[-2000:]
