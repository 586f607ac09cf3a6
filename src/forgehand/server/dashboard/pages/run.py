"""One run."""

import json

from sqlalchemy import select

from forgehand.failures import ForgehandError
from forgehand.result import Result
from forgehand.runs.tables import deliveries, runs
from forgehand.server.dashboard.pages import timeline
from forgehand.server.dashboard.pages.page import Data, Query, Text
from forgehand.server.dashboard.pages.queue import DELIVERIES, Activity
from forgehand.server.service import Service


class OneRun(Query):
    run_id: Text = ""


def stored(service: Service, query: OneRun) -> Result:
    if result := service.store.get(query.run_id):
        return result
    raise _unknown()


def load(service: Service, query: OneRun) -> Data:
    labels = select(runs.c.running, runs.c.workspace, runs.c.repository).where(runs.c.id == query.run_id)
    cause = DELIVERIES.add_columns(deliveries.c.stages).where(deliveries.c.run_id == query.run_id)
    with service.database.reading() as connection:
        # Before the document, or a run that ends meanwhile could show as the crash that it was stored as.
        facts = connection.execute(labels).mappings().first()
        delivery = next(iter(Activity.read(connection, service.setup).explained(connection, cause)), None)
    if not facts:
        raise _unknown()
    result = stored(service, query)
    stages = json.loads(delivery.pop("stages") or "[]") if delivery else []
    return {
        **facts,
        "run": result,
        "delivery": delivery,
        "stages": timeline.stages(stages, result),
        "conversations": timeline.conversations(service.store.transcript(result.id)),
    }


def _unknown() -> ForgehandError:
    return ForgehandError("no_such_page", "No run has this id.")
