"""The configuration file, read again whenever it changes."""

import logging
from collections.abc import Mapping
from pathlib import Path

from forgehand.config.document import MAX_BYTES
from forgehand.failures import ForgehandError
from forgehand.server.setup import Setup

_log = logging.getLogger(__name__)


class LiveSetup:
    def __init__(self, path: Path, env: Mapping[str, str]) -> None:
        self._path = path
        self._applied: bytes | None = self._read()
        self._seen: bytes | None = self._applied
        self.current = Setup.read(self._applied, str(path), env)
        self.at_start = self.current.settings.server
        """The one section that only a restart changes."""
        self.problem: ForgehandError | None = None
        """Why the file, as it now stands, is not the one in use."""

    def refresh(self) -> None:
        """An edit counts once it has stood for two looks, since a half-written file may be valid."""
        try:
            previous, self._seen = self._seen, self._read()
            if self._seen == previous and self._seen != self._applied:
                self._applied = self._seen
                self._adopt(Setup.read(self._seen, str(self._path), self.current.env))
        except ForgehandError as error:
            if error.category == "unreadable_file":
                self._applied = None
            if not self.problem or self.problem.message != error.message:
                _log.error("The edited configuration is not used, and the old one stays. %s", error.message)
            self.problem = error

    def _adopt(self, setup: Setup) -> None:
        self.current, self.problem = setup, None
        _log.info("Reloaded %s.", self._path)
        if setup.settings.server != self.at_start:
            _log.warning("Changes to the `server` section take effect at the next start.")

    def _read(self) -> bytes:
        try:
            with self._path.open("rb") as file:
                return file.read(MAX_BYTES + 1)
        except OSError as error:
            raise ForgehandError("unreadable_file", f"Cannot read {self._path}: {error.strerror}.") from None
