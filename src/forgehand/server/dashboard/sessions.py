"""Random tokens that stand for a login. They are in the database, so that every process honours them."""

import hmac
import secrets
import time
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import delete, select

from forgehand.runs.database import Database
from forgehand.runs.tables import sessions
from forgehand.server.dashboard.credentials import Credentials


def new_token() -> str:
    return secrets.token_urlsafe(32)


def derived(token: str, purpose: bytes) -> str:
    return hmac.digest(token.encode(), purpose, "sha256").hex()


@dataclass(frozen=True, slots=True)
class Sessions:
    database: Database
    credentials: Credentials
    kind: Literal["login", "browser"]
    """A `browser` token opens nothing: it marks a browser that has signed in before."""
    lifetime: int

    def begin(self) -> str:
        token, now = new_token(), time.time()
        expired = (sessions.c.kind == self.kind) & (sessions.c.started_at < now - self.lifetime)
        with self.database.writing() as connection:
            connection.execute(delete(sessions).where(expired))
            connection.execute(sessions.insert().values(key=self._key(token), kind=self.kind, started_at=now))
        return token

    def has(self, token: str) -> bool:
        if not token:
            return False
        with self.database.reading() as connection:
            started = connection.scalar(
                select(sessions.c.started_at).where(sessions.c.key == self._key(token))
            )
        return started is not None and time.time() - started < self.lifetime

    def end(self, token: str) -> None:
        with self.database.writing() as connection:
            connection.execute(delete(sessions).where(sessions.c.key == self._key(token)))

    def _key(self, token: str) -> str:
        """New credentials give new keys, which ends every session. A stolen table reveals neither input."""
        return derived(
            token, b"\0".join((self.kind.encode(), self.credentials.username, self.credentials.secret))
        )
