"""The log: one line an entry on standard error, with every configured secret removed."""

import json
import logging
from collections.abc import Callable
from datetime import UTC, datetime

from forgehand.secrets.documents import redacted


class _Formatter(logging.Formatter):
    def __init__(self, form: str, redact: Callable[[str], str]) -> None:
        super().__init__()
        self._form = form
        self._redact = redact

    def format(self, record: logging.LogRecord) -> str:
        given = {name: value for name, value in getattr(record, "fields", {}).items() if value is not None}
        if record.exc_info:
            given["traceback"] = self.formatException(record.exc_info)
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        entry = {"time": time, "level": record.levelname.lower(), "message": record.getMessage(), **given}
        entry = redacted(entry, self._redact)
        if self._form == "json":
            return json.dumps(entry)
        pairs = [f"{name}={json.dumps(entry[name])}" for name in given]
        return " ".join([time, record.levelname, json.dumps(entry["message"])[1:-1], *pairs])


def start_logging(form: str, redact: Callable[[str], str]) -> None:
    """Libraries speak only of trouble."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(form, redact))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("forgehand").setLevel(logging.INFO)
    logging.getLogger("dbos").addHandler(handler)  # Or it adds one of its own.
    logging.getLogger("dbos").propagate = False
