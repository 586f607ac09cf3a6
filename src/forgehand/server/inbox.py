"""Storing arrivals: each once, and folded where one can stand in for another."""

import asyncio
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields
from typing import Any

from sqlalchemy import Connection, bindparam, delete, select, union_all, update

from forgehand.runs.database import Database, storable
from forgehand.runs.tables import DeliveryState, deliveries
from forgehand.server.arrival import Arrival

REFUSALS_KEPT = 1_000

Columns = dict[str, Any]

_row = deliveries.c
_INSERT = deliveries.insert().returning(
    _row.id, _row.state, _row.reason, _row.detail, sort_by_parameter_order=True
)
_IN_USE = union_all(
    select(_row.id_key).where(_row.id_key.in_(bindparam("id_key"))),
    select(_row.content_key).where(_row.content_key.in_(bindparam("content_key"))),
    select(_row.lane).where(_row.lane.in_(bindparam("lane")), _row.state == "queued", _row.fold.is_not(None)),
)
_ORIGINAL = select(_row.id).where(
    (_row.id_key == bindparam("id_key")) | (_row.content_key == bindparam("content_key"))
)
# Whether an event may start a run depends on who caused it, so only one person's events fold together.
_FOLDABLE = select(_row.id, _row.fold).where(
    *(_row[name] == bindparam(name) for name in ("lane", "trigger", "actor")),
    _row.state == "queued",
    _row.fold.is_not(None),
    _row.run_id.is_(None),
)
_FOLDED = {"state": "folded", "reason": "folded", "detail": "Another delivery reviews the newest head."}


@dataclass(frozen=True, slots=True)
class Receipt:
    delivery: int
    state: DeliveryState
    reason: str | None
    detail: str | None


class Inbox:
    """Arrivals that come during one commit share the next, so a burst costs few writes to the disk."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: list[tuple[Arrival, asyncio.Future[Receipt]]] = []
        self._writer: asyncio.Task[None] | None = None
        self._thread = ThreadPoolExecutor(1)  # Its own, so that slow pages cannot keep it waiting.

    async def store(self, arrival: Arrival) -> Receipt:
        """Returns once it is committed."""
        stored: asyncio.Future[Receipt] = asyncio.get_running_loop().create_future()
        self._waiting.append((arrival, stored))
        if not self._writer or self._writer.done():
            self._writer = asyncio.create_task(self._write())
        return await asyncio.shield(stored)

    async def _write(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting, []
            writing = self._thread.submit(store_all, self._database, [arrival for arrival, _ in batch])
            try:
                receipts = await asyncio.wrap_future(writing)
            except Exception as error:  # noqa: BLE001 - each request raises it
                for _, stored in batch:
                    stored.set_exception(error)
            else:
                for (_, stored), receipt in zip(batch, receipts, strict=True):
                    stored.set_result(receipt)


def store_all(database: Database, arrivals: Sequence[Arrival]) -> list[Receipt]:
    """Most have nothing in common with any other, and those are inserted together."""
    rows = [_columns(arrival) for arrival in arrivals]
    receipts: list[Receipt] = []
    with database.alone() as connection:
        known, unrelated = _marks_in_use(connection, rows), list[Columns]()
        for row in rows:
            if known.isdisjoint(_marks(row)):
                unrelated.append(row)
            else:
                receipts += [*_insert(connection, unrelated), _store_related(connection, row)]
                unrelated = []
            known |= _marks(row)
        receipts += _insert(connection, unrelated)
        if any(arrival.state == "refused" for arrival in arrivals):
            _forget_old_refusals(connection)
    return receipts


def _columns(arrival: Arrival) -> Columns:
    given = {field.name: getattr(arrival, field.name) for field in fields(arrival)}
    row = {name: value and storable(value) for name, value in given.items()}
    return row | {"received_at": time.time(), "same_as": None}


def _marks(row: Columns) -> set[str]:
    """What a delivery would share with one that it repeats or folds with."""
    return {row["id_key"], row["content_key"], row["fold"] and row["lane"]} - {None}


def _marks_in_use(connection: Connection, rows: Sequence[Columns]) -> set[str]:
    wanted = {name: [row[name] for row in rows if row[name]] for name in ("id_key", "content_key")}
    return set(connection.scalars(_IN_USE, wanted | {"lane": [row["lane"] for row in rows if row["fold"]]}))


def _insert(connection: Connection, rows: Sequence[Columns]) -> list[Receipt]:
    return [Receipt(*stored) for stored in connection.execute(_INSERT, rows)] if rows else []


def _store_related(connection: Connection, row: Columns) -> Receipt:
    waiting = connection.execute(_FOLDABLE, row).all() if row["fold"] else ()
    if original := connection.scalar(_ORIGINAL, row):
        row = row | {
            "state": "duplicate",
            "reason": "duplicate",
            "detail": f"It repeats delivery {original}.",
        }
        row |= {"same_as": original, "id_key": None, "content_key": None, "work": None}
    elif covering := [one.id for one in waiting if one.fold in ("review", row["fold"])]:
        row = row | _FOLDED | {"same_as": covering[0]}
    [receipt] = _insert(connection, [row])
    if receipt.state == "queued" and row["fold"] == "review":
        covered = _row.id.in_([one.id for one in waiting])
        connection.execute(update(deliveries).where(covered).values(**_FOLDED, same_as=receipt.delivery))
    return receipt


def _forget_old_refusals(connection: Connection) -> None:
    """Anyone can cause a refusal, so only the newest are kept."""
    refusal = _row.state == "refused"
    newest_spare = select(_row.id).where(refusal).order_by(_row.id.desc()).offset(REFUSALS_KEPT).limit(1)
    connection.execute(delete(deliveries).where(refusal, _row.id <= newest_spare.scalar_subquery()))
