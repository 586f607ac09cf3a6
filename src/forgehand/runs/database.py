"""One SQLite file or PostgreSQL database, which any number of processes may share."""

import fcntl
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from importlib import import_module
from pathlib import Path
from threading import Lock
from typing import Any, Self

from sqlalchemy import URL, Column, Connection, MetaData, String, Table, create_engine, func, inspect, select
from sqlalchemy.engine import make_url
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from forgehand.failures import ForgehandError
from forgehand.runs.tables import REVISION, metadata

_ADVISORY_LOCK = int.from_bytes(b"forgehan")
_VERSIONS = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))
_POSTGRESQL = {
    "connect_timeout": 10,
    "tcp_user_timeout": 15_000,
    "prepare_threshold": None,  # A plan made for an empty queue would go on scanning a full one.
    # A machine that vanishes inside a transaction must not keep the others waiting for its lock.
    "options": "-c idle_in_transaction_session_timeout=15000",
}


class Database:
    def __init__(self, url: URL) -> None:
        self.url = url
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.engine = create_engine(
            url,
            connect_args={"timeout": 30} if self.is_sqlite else _POSTGRESQL,
            pool_pre_ping=not self.is_sqlite,
            hide_parameters=True,
        )
        self._one_thread = Lock()
        self._name = url.database if self.is_sqlite else f"the database {url.database} on {url.host}"
        self._prepare()

    @classmethod
    def in_folder(cls, directory: Path) -> Self:
        path = directory / "forgehand.sqlite"
        try:
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.touch(mode=0o600)  # Runs hold private code.
        except OSError as error:
            raise ForgehandError("storage", f"Cannot write to {directory}: {error.strerror}.") from None
        return cls(URL.create("sqlite", database=str(path)))

    @classmethod
    def postgresql(cls, address: str) -> Self:
        try:
            url = make_url(address.strip())
        except (ArgumentError, ValueError):
            url = None
        if url is None or url.get_backend_name() not in ("postgres", "postgresql"):
            message = "The database's URL should look like postgresql://USER:PASSWORD@HOST/NAME."
            raise ForgehandError(
                "invalid_config", message, next_step="Correct it, or unset it to use SQLite."
            )
        return cls(url.set(drivername="postgresql+psycopg"))

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        try:
            with self.engine.begin() as connection:
                yield connection
        except (DBAPIError, PoolTimeout) as error:
            cause = " ".join(str(getattr(error, "orig", error)).split()).rstrip(".")
            raise ForgehandError("storage", f"Cannot use {self._name}: {cause}.") from None

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        with self._turn() if self.is_sqlite else nullcontext(), self.reading() as connection:
            yield connection

    @contextmanager
    def alone(self) -> Iterator[Connection]:
        """A transaction that no other such transaction overlaps, so that it may decide on what it reads."""
        with self.writing() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.execute(select(func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
            yield connection

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """SQLite makes a second writer sleep and try again. One that waits on a lock wakes at once."""
        with self._one_thread:  # So a busy process stands in line only once.
            try:
                lock = Path(f"{self.url.database}-turn").open("a")  # noqa: SIM115
            except OSError as error:
                raise ForgehandError("storage", f"Cannot use {self._name}: {error.strerror}.") from None
            with lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                try:
                    yield
                finally:
                    fcntl.flock(lock, fcntl.LOCK_UN)  # A new child process may share the file for a moment.

    def _prepare(self) -> None:
        """Alembic is slow to import, so only a database that is out of date gets it."""
        with self.reading() as connection:
            if _revision(connection) == REVISION:
                return
        with self.alone() as connection:
            revision = _revision(connection)
            if revision is None:
                metadata.create_all(connection, checkfirst=False)
                _VERSIONS.create(connection)
                connection.execute(_VERSIONS.insert().values(version_num=REVISION))
            elif revision != REVISION:
                from forgehand.runs.migrations import upgrade

                upgrade(connection)


def upsert(
    connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]], *, adding: bool = False
) -> None:
    """Where a row exists, the given values replace its own, or with `adding` are added to them."""
    if rows:
        statement = import_module(f"sqlalchemy.dialects.{connection.dialect.name}").insert(table)
        new = {name: statement.excluded[name] for name in rows[0] if not table.c[name].primary_key}
        changes = {name: table.c[name] + value for name, value in new.items()} if adding else new
        connection.execute(
            statement.on_conflict_do_update(index_elements=list(table.primary_key), set_=changes), rows
        )


def storable(text: str) -> str:
    """PostgreSQL takes no NUL, and neither database takes half of a surrogate pair."""
    return text.replace("\0", "").encode(errors="replace").decode()


def _revision(connection: Connection) -> str | None:
    return connection.scalar(select(_VERSIONS)) if inspect(connection).has_table(_VERSIONS.name) else None
