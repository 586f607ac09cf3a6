"""Which delivery runs next, and how one ends. Functions block."""

import json
import logging
import time
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, ParamSpec, Self, TypeVar

from sqlalchemy import ColumnElement, Connection, Row, case, delete, func, select, update

from forgehand.failures import ForgehandError
from forgehand.result import Result
from forgehand.runs.database import Database, storable
from forgehand.runs.run import new_run_id
from forgehand.runs.tables import DeliveryState, deliveries, results, runs, transcripts
from forgehand.server.metrics import tally

P = ParamSpec("P")
T = TypeVar("T")

_row = deliveries.c
_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Claim:
    """A delivery that a worker has taken. `started_at` tells it from any later claim of that delivery."""

    id: int
    started_at: float
    run_id: str
    attempts: int
    trigger: str
    event: str
    workspace: str
    repository: str
    target: str
    lane: str
    work: str
    cancel_requested: bool

    @classmethod
    def of(cls, row: Row[Any]) -> Self:
        return cls(*(getattr(row, field.name) for field in fields(cls)))


@dataclass(frozen=True, slots=True)
class Ending:
    state: DeliveryState
    reason: str | None = None
    detail: str | None = None
    wait: float = 0
    """For one that is queued again: the seconds until it may start."""


def patiently(act: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """For a write that must not be lost to a database's restart."""
    while True:
        try:
            return act(*args, **kwargs)
        except ForgehandError as error:
            if error.category != "storage":
                raise
            _log.warning("%s Trying again.", error.message)
            time.sleep(1)


def claim(database: Database, worker: str, most: int, limits: Mapping[str, int]) -> list[Claim]:
    """`limits` holds the most runs at once for each workspace that has one."""
    with database.reading() as connection:
        if not _next(connection, limits):
            return []
    claims: list[Claim] = []
    with database.alone() as connection:
        while len(claims) < most and (chosen := _next(connection, limits)):
            taking = update(deliveries).where(_row.id == chosen).returning(deliveries)
            changes = {"state": "running", "worker": worker, "started_at": time.time(), "reason": None}
            taking = taking.values(
                **changes,
                detail=None,
                attempts=_row.attempts + 1,
                run_id=func.coalesce(_row.run_id, new_run_id()),
            )
            claims.append(Claim.of(connection.execute(taking).one()))
    return claims


def _next(connection: Connection, limits: Mapping[str, int]) -> int | None:
    """The oldest of the repository that has the fewest runs going, and then of the one that has waited longest."""
    going = connection.execute(
        select(_row.workspace, _row.repository, _row.lane).where(_row.state == "running")
    ).all()
    by_workspace, by_repository = Counter(r.workspace for r in going), Counter(r.repository for r in going)
    full = [name for name, limit in limits.items() if by_workspace[name] >= limit]
    earlier = deliveries.alias()
    last_turn = select(func.max(earlier.c.started_at)).where(earlier.c.repository == _row.repository)
    heads = connection.execute(
        select(_row.repository, func.coalesce(last_turn.scalar_subquery(), 0), func.min(_row.id))
        .where(_row.state == "queued", _row.not_before <= time.time())
        .where(_row.workspace.not_in(full), _row.lane.not_in([r.lane for r in going]))
        .group_by(_row.repository)
    )
    order = [(by_repository[repository], turn, oldest) for repository, turn, oldest in heads]
    return min(order)[-1] if order else None


def adopt(database: Database, delivery: int, started_at: float, worker: str) -> Claim | None:
    """The claim, now this worker's, unless it has ended."""
    attempts = _row.attempts + case((_row.worker == worker, 0), else_=1)
    taking = update(deliveries).where(_held(delivery, started_at)).values(worker=worker, attempts=attempts)
    with database.writing() as connection:
        row = connection.execute(taking.returning(deliveries)).first()
    return Claim.of(row) if row else None


def claims_of(database: Database, worker: str) -> list[Claim]:
    with database.reading() as connection:
        rows = connection.execute(select(deliveries).where(_row.state == "running", _row.worker == worker))
        return [Claim.of(row) for row in rows]


def cancelled(database: Database, worker: str) -> list[int]:
    wanted = select(_row.id).where(_row.state == "running", _row.worker == worker, _row.cancel_requested)
    with database.reading() as connection:
        return list(connection.scalars(wanted))


def take_branch(database: Database, claim: Claim, branch: str) -> bool:
    """False while another run may write to it."""
    rival = select(_row.id).where(_row.state == "running", _row.branch == branch, _row.id != claim.id)
    with database.alone() as connection:
        if connection.scalar(rival):
            return False
        connection.execute(update(deliveries).where(_row.id == claim.id).values(branch=branch))
    return True


def last_reviewed(database: Database, claim: Claim) -> str | None:
    """The revision that the lane's latest review read, if it reached its end."""
    latest = (
        select(_row.reviewed)
        .join(runs, runs.c.id == _row.run_id)
        .where(_row.lane == claim.lane, _row.trigger == claim.trigger, _row.id != claim.id)
        .where(runs.c.mode == "review")
        .order_by(_row.started_at.desc())
    )
    with database.reading() as connection:
        revision: str | None = connection.scalar(latest.limit(1))
    return revision


def finish(
    database: Database,
    claim: Claim,
    ending: Ending,
    result: Result | None = None,
    stages: Sequence[tuple[float, str]] = (),
) -> None:
    """Safe to repeat. `result` is None if no run came of it."""
    now = time.time()
    changes: dict[str, Any] = {"state": ending.state, "reason": ending.reason, "branch": None}
    changes |= {"detail": ending.detail and storable(ending.detail), "stages": json.dumps(stages)}
    if ending.state == "queued":
        changes |= {"not_before": now + ending.wait, "worker": None}
    elif result:
        is_whole = result.mode == "review" and not result.failure
        changes |= {"finished_at": now, "reviewed": result.revision if is_whole else None}
    else:
        # As nothing was done, the sender may deliver it again.
        keys = {"id_key": None, "content_key": None} if ending.state == "failed" else {}
        changes |= {"finished_at": now, "run_id": None, **keys}
    with database.alone() as connection:
        done = connection.execute(update(deliveries).where(_held(claim.id, claim.started_at)).values(changes))
        if done.rowcount and ending.state != "queued":
            if result:
                tally(connection, claim.workspace, result)
            else:
                delete_runs(connection, [claim.run_id])


def delete_runs(connection: Connection, ids: Collection[str]) -> None:
    for column in (runs.c.id, results.c.run_id, transcripts.c.run_id):
        connection.execute(delete(column.table).where(column.in_(ids)))


def _held(delivery: int, started_at: float) -> ColumnElement[bool]:
    return (_row.id == delivery) & (_row.state == "running") & (_row.started_at == started_at)
