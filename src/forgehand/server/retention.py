"""Deleting what has outlived `retention`. Functions block."""

import fcntl
import shutil
import time
import uuid
from contextlib import suppress
from pathlib import Path

from sqlalchemy import delete, select

from forgehand.config.server import Retention
from forgehand.runs.database import Database
from forgehand.runs.tables import UNFINISHED, deliveries, runs, workflows
from forgehand.server.queue import delete_runs

_DAY = 86400
_ROWS_AT_ONCE = 200
"""Few enough that no webhook waits long for the database."""


def sweep(database: Database, mirrors: Path, retention: Retention) -> None:
    now = time.time()
    while retention.runs_days and _delete_some_runs(database, now - retention.runs_days * _DAY):
        time.sleep(0.1)
    while retention.runs_days and _delete_some_workflows(database, now - retention.runs_days * _DAY):
        time.sleep(0.1)
    while retention.deliveries_days and _delete_some_deliveries(
        database, now - retention.deliveries_days * _DAY
    ):
        time.sleep(0.1)
    if retention.mirrors_days:
        _delete_mirrors(mirrors, now - retention.mirrors_days * _DAY)


def _delete_some_runs(database: Database, before: float) -> bool:
    """Each with its delivery. Runs of the command line, which may share the file, are not the server's."""
    unfinished = select(deliveries.c.id).where(
        deliveries.c.run_id == runs.c.id, deliveries.c.state.in_(UNFINISHED)
    )
    old = select(runs.c.id).where(
        runs.c.started_at < before, runs.c.trigger.is_not(None), ~unfinished.exists()
    )
    with database.alone() as connection:
        ids = connection.scalars(old.limit(_ROWS_AT_ONCE)).all()
        delete_runs(connection, ids)
        connection.execute(delete(deliveries).where(deliveries.c.run_id.in_(ids)))
    return len(ids) == _ROWS_AT_ONCE


def _delete_some_workflows(database: Database, before: float) -> bool:
    """Each lasts as long as the run that started it, or a later one that moved it on."""
    row, steered = workflows.c, select(runs.c.target).where(runs.c.mode == "workflow")
    old = select(row.id).where(
        row.started_at < before,
        ~select(runs.c.id).where(runs.c.id == row.id).exists(),
        row.target.not_in(steered),
        row.pull_request.is_(None) | row.pull_request.not_in(steered),
    )
    with database.alone() as connection:
        done = connection.execute(delete(workflows).where(row.id.in_(old.limit(_ROWS_AT_ONCE))))
    return done.rowcount == _ROWS_AT_ONCE


def _delete_some_deliveries(database: Database, before: float) -> bool:
    row = deliveries.c
    old = select(row.id).where(row.received_at < before, row.run_id.is_(None), row.state.not_in(UNFINISHED))
    with database.alone() as connection:
        done = connection.execute(delete(deliveries).where(row.id.in_(old.limit(_ROWS_AT_ONCE))))
    return done.rowcount == _ROWS_AT_ONCE


def _delete_mirrors(folder: Path, before: float) -> None:
    """Moved aside under its lock, so that no review meets half a mirror."""
    for path in list(folder.glob("*.git/in-use")):
        with suppress(FileNotFoundError, BlockingIOError), path.open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if path.stat().st_mtime < before:
                path.parent.rename(folder / f"{uuid.uuid4().hex}.old")
    for old in list(folder.glob("*.old")):
        shutil.rmtree(old, ignore_errors=True)
