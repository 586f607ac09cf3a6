"""All that touches DBOS. It records each finished step, so a workflow that changes hands repeats none of them."""

import sqlite3
from collections.abc import Awaitable, Callable
from contextlib import closing
from pathlib import Path
from typing import Any, TypeVar

from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer, SetWorkflowID
from pydantic import BaseModel
from sqlalchemy import URL

from forgehand.runs.database import Database
from forgehand.server.queue import Claim

Output = TypeVar("Output", bound=BaseModel)

HANDOVER_SECONDS = 1.5
"""DBOS looks once a second for workflows that are on offer."""

_VERSION = "1"
"""DBOS resumes only workflows of its own version. Steps may be added at the end without a new one."""
_FORGOTTEN_AT_ONCE = 500


class Workflows:
    def __init__(self, follow: Callable[[int, float], Awaitable[None]]) -> None:
        """`follow` gets a claim's `id` and `started_at`, again on each worker that takes it over."""

        @DBOS.workflow(name="delivery", max_recovery_attempts=None)
        async def delivery(number: int, started_at: float) -> None:
            await follow(number, started_at)

        self._delivery = delivery

    def launch(self, database: Database, worker: str) -> None:
        """On the event loop that is to run the workflows."""
        config: DBOSConfig = {
            "name": "forgehand",
            "system_database_url": _own_database(database).render_as_string(hide_password=False),
            "application_version": _VERSION,
            "executor_id": worker,
            "serializer": DBOSPortableJSONSerializer(),  # Its default is pickle.
            "log_level": "WARNING",
            "sys_db_pool_size": 5,
            "use_listen_notify": False,
        }
        DBOS(config=config)
        DBOS.launch()

    async def start(self, claim: Claim) -> None:
        with SetWorkflowID(_name(claim)):
            await DBOS.start_workflow_async(self._delivery, claim.id, claim.started_at)


async def step(name: str, kind: type[Output], act: Callable[[], Awaitable[Output]]) -> Output:
    async def as_data() -> Any:
        return (await act()).model_dump(mode="json")

    return kind.model_validate(await DBOS.run_step_async({"name": name}, as_data))


def take_over(worker: str) -> None:
    """Offer a dead worker's workflows to the living. This and the rest block."""
    DBOS.recover_workflows([worker])


def is_under_way(claim: Claim) -> bool:
    status = DBOS.get_workflow_status(_name(claim))
    return status is not None and status.status in ("PENDING", "ENQUEUED")


def forget_finished() -> None:
    """The run and the delivery are the record."""
    while finished := DBOS.list_workflows(
        status=["SUCCESS", "ERROR"], limit=_FORGOTTEN_AT_ONCE, load_input=False, load_output=False
    ):
        DBOS.delete_workflows([workflow.workflow_id for workflow in finished])


def _name(claim: Claim) -> str:
    return f"{claim.run_id}@{claim.started_at!r}"


def _own_database(database: Database) -> URL:
    """On SQLite it gets a second file, so that its writes never delay a webhook."""
    if not database.is_sqlite:
        return database.url
    path = Path(str(database.url.database)).with_name("workflows.sqlite")
    path.touch(mode=0o600)
    with database.alone(), closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA journal_mode=WAL")
    return database.url.set(database=str(path))
