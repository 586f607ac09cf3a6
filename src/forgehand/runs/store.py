"""Runs and cached answers, in one SQLite file that any number of processes may share."""

import json
import time
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Table, create_engine, delete, func, inspect, select
from sqlalchemy.dialects.sqlite import insert
from sqlalchemy.exc import DBAPIError

from forgehand.failures import ForgehandError
from forgehand.result import Result
from forgehand.runs.tables import FORMAT, answers, formats, metadata, runs, transcripts

ANSWER_LIFETIME_SECONDS = 30 * 86400
_KEYS_PER_QUERY = 500


class Store:
    def __init__(self, directory: Path) -> None:
        self._path = directory / "forgehand.sqlite"
        self._engine = create_engine(
            URL.create("sqlite", database=str(self._path)), connect_args={"timeout": 30}
        )
        try:
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._path.touch(mode=0o600)  # Runs hold private code.
        except OSError as error:
            raise ForgehandError("storage", f"Cannot write to {directory}: {error.strerror}.") from None
        self._prepare()

    def save(self, result: Result, transcript: Sequence[Mapping[str, Any]] = ()) -> None:
        with self._transaction() as connection:
            _upsert(connection, runs, [{"id": result.id, "result": result.model_dump_json()}])
            if transcript:
                entries = zlib.compress(json.dumps(transcript).encode(), level=1)
                _upsert(connection, transcripts, [{"run_id": result.id, "entries": entries}])

    def recent(self, limit: int, *, prefix: str = "") -> list[Result]:
        query = select(runs.c.result).order_by(runs.c.id.desc()).limit(limit)
        if prefix:
            query = query.where(runs.c.id.between(prefix, f"{prefix}z"))
        with self._transaction() as connection:
            return [Result.model_validate_json(document) for document in connection.scalars(query)]

    def find(self, name: str) -> Result:
        """A run by its id, the start of its id, or `last`."""
        found = self.recent(1) if name == "last" else self.recent(2, prefix=name.lower())
        if len(found) != 1:
            raise ForgehandError("unknown_run", f"{'More than one' if found else 'No'} run matches `{name}`.")
        return found[0]

    def transcript(self, run_id: str) -> list[dict[str, Any]]:
        with self._transaction() as connection:
            entries = connection.scalar(select(transcripts.c.entries).where(transcripts.c.run_id == run_id))
        return list(json.loads(zlib.decompress(entries))) if entries else []

    def recall(self, keys: Collection[str]) -> dict[str, str]:
        wanted, found = list(keys), {}
        with self._transaction() as connection:
            for start in range(0, len(wanted), _KEYS_PER_QUERY):
                chosen = answers.c.key.in_(wanted[start : start + _KEYS_PER_QUERY])
                found.update(
                    {row.key: row.value for row in connection.execute(select(answers).where(chosen))}
                )
        return found

    def remember(self, values: Mapping[str, str]) -> None:
        now = time.time()
        with self._transaction() as connection:
            connection.execute(delete(answers).where(answers.c.stored_at < now - ANSWER_LIFETIME_SECONDS))
            _upsert(
                connection, answers, [{"key": k, "value": v, "stored_at": now} for k, v in values.items()]
            )

    def _prepare(self) -> None:
        with self._transaction() as connection:
            if not inspect(connection).has_table(formats.name):
                connection.exec_driver_sql("BEGIN IMMEDIATE")  # Another process may be creating them too.
                metadata.create_all(connection)
                connection.execute(insert(formats).values(version=FORMAT).on_conflict_do_nothing())
            version = connection.scalar(select(func.max(formats.c.version)))
        if version != FORMAT:
            raise ForgehandError(
                "storage", f"{self._path} is in format {version}; upgrade forgehand to read it."
            )

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        try:
            with self._engine.begin() as connection:
                yield connection
        except DBAPIError as error:
            raise ForgehandError("storage", f"Cannot use {self._path}: {error.orig}.") from None


def _upsert(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
    if rows:
        statement = insert(table)
        changes = {c.name: statement.excluded[c.name] for c in table.columns if not c.primary_key}
        connection.execute(statement.on_conflict_do_update(list(table.primary_key), set_=changes), rows)
