"""Every request that reached a trigger, and what became of it."""

from typing import Annotated

from pydantic import Field

from forgehand.failures import ForgehandError
from forgehand.runs.tables import DeliveryState, deliveries
from forgehand.server.dashboard.pages.page import Data, Limit, Query, Text, mentions
from forgehand.server.dashboard.pages.queue import DELIVERIES, Activity
from forgehand.server.service import Service

_row = deliveries.c
_Id = Annotated[int, Field(ge=1, lt=2**63)]


class Filters(Query):
    q: Text = ""
    state: DeliveryState | None = None
    trigger: Text = ""
    after: _Id | None = None
    limit: Limit = 50


class OneDelivery(Query):
    delivery_id: _Id


def load(service: Service, filters: Filters) -> Data:
    query = DELIVERIES.order_by(_row.id.desc()).limit(filters.limit + 1)
    for name in ("state", "trigger"):
        if wanted := getattr(filters, name):
            query = query.where(_row[name] == wanted)
    if filters.q:
        query = query.where(mentions(filters.q, _row.target, _row.actor, _row.external_id))
    if filters.after:
        query = query.where(_row.id < filters.after)
    with service.database.reading() as connection:
        found = Activity.read(connection, service.setup).explained(connection, query)
    return {
        "deliveries": found[: filters.limit],
        "next": found[-2]["id"] if len(found) > filters.limit else None,
        "triggers": [
            {
                "name": t.name,
                "kind": t.kind,
                "path": f"/{'webhooks' if t.webhook_secret_env else 'triggers'}/{t.name}",
            }
            for t in service.setup.settings.triggers
        ],
    }


def load_one(service: Service, query: OneDelivery) -> Data:
    with service.database.reading() as connection:
        activity = Activity.read(connection, service.setup)
        found = activity.explained(connection, DELIVERIES.where(_row.id == query.delivery_id))
    if not found:
        raise ForgehandError("no_such_page", f"No delivery has the number {query.delivery_id}.")
    return {"delivery": found[0]}
