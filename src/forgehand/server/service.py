"""What the parts of a running server share, and what an administrator can ask of it. Methods block."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from typing import Any, Self

from sqlalchemy import Connection, Row, select, update

from forgehand.failures import ForgehandError
from forgehand.home import Home
from forgehand.runs.database import Database
from forgehand.runs.store import Store
from forgehand.runs.tables import UNFINISHED, deliveries
from forgehand.server.reloading import LiveSetup
from forgehand.server.setup import Setup

RETRY = "retry"
"""The event of a delivery that an administrator asked for."""

_KEPT_BY_A_RETRY = ("trigger", "workspace", "repository", "target", "actor", "work", "lane")


@dataclass(frozen=True)
class Service:
    live: LiveSetup
    database: Database
    home: Home
    stopping: Event = field(default_factory=Event)

    @classmethod
    def open(cls, path: Path, env: Mapping[str, str]) -> Self:
        live, home = LiveSetup(path, env), Home.of(env)
        return cls(live, open_database(live.current, home), home)

    @property
    def setup(self) -> Setup:
        """The configuration now in force. Ask again for each request."""
        return self.live.current

    @property
    def store(self) -> Store:
        return Store(self.database)

    def retry(self, target: int | str) -> int:
        """Queue a finished delivery, given by its id or its run's, once more. Returns the new delivery."""
        with self.database.alone() as connection:
            old = _delivery(connection, target)
            if old.state in UNFINISHED or not old.work:
                raise ForgehandError("wrong_state", f"This delivery is {old.state}, and cannot be retried.")
            waiting = deliveries.c.state.in_(UNFINISHED) & (deliveries.c.same_as == old.id)
            if earlier := connection.scalar(select(deliveries.c.id).where(waiting)):
                return int(earlier)
            kept = {name: getattr(old, name) for name in _KEPT_BY_A_RETRY}
            new = deliveries.insert().values(
                **kept, event=RETRY, state="queued", same_as=old.id, received_at=time.time()
            )
            return int(connection.execute(new.returning(deliveries.c.id)).scalar_one())

    def cancel(self, target: int | str) -> None:
        """A queued delivery ends at once. A running one's worker stops it within a second or so."""
        with self.database.alone() as connection:
            found = _delivery(connection, target)
            if found.state not in UNFINISHED:
                raise ForgehandError(
                    "wrong_state", f"This delivery is {found.state}, and cannot be cancelled."
                )
            changes: dict[str, Any] = {"cancel_requested": True, "not_before": 0}
            if found.state == "queued" and not found.run_id:
                detail = "It was cancelled before it started."
                changes |= {"state": "cancelled", "reason": "cancelled", "detail": detail}
                changes["finished_at"] = time.time()
            connection.execute(update(deliveries).where(deliveries.c.id == found.id).values(changes))


def open_database(setup: Setup, home: Home) -> Database:
    if address := setup.secret(setup.settings.server.database_url_env):
        return Database.postgresql(address)
    database = Database.in_folder(home.data)
    with database.reading() as connection:
        connection.exec_driver_sql("PRAGMA journal_mode=WAL")  # Readers then never delay a writer.
    return database


def _delivery(connection: Connection, target: int | str) -> Row[Any]:
    column = deliveries.c.id if isinstance(target, int) else deliveries.c.run_id
    if found := connection.execute(select(deliveries).where(column == target)).first():
        return found
    raise ForgehandError("wrong_state", f"No delivery to this server matches `{target}`.")
