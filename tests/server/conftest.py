import asyncio
import json

import httpx2
import pytest

from forgehand.server import queue, steps
from forgehand.server.app import create_app
from forgehand.server.attempt import Attempt
from forgehand.server.ledger import Ledger
from tests.support.server import forge_trigger, keyed, signed


class InProcess:
    """The app, and a worker's steps without its durability, in the test's own process."""

    def __init__(self, deployment):
        self.deployment, self._http = deployment, None

    @property
    def http(self):
        if not self._http:
            transport = httpx2.ASGITransport(create_app(self.deployment.service))
            self._http = httpx2.AsyncClient(transport=transport, base_url="http://127.0.0.1")
        return self._http

    def serve(self, stage, model, *more_triggers, **settings):
        self.deployment.env |= stage.env | model.env
        self.deployment.configure(
            forge_trigger(stage.repo.kind, stage.repo.server), *more_triggers, **settings
        )

    async def post(self, event, payload, name="main", **options):
        return (await self.http.post(f"/webhooks/{name}", **signed(event, payload, **options))).json()

    async def call(self, name, payload, **headers):
        return (await self.http.post(f"/triggers/{name}", **keyed(payload, **headers))).json()

    def claim(self, most=99, **limits):
        return queue.claim(self.deployment.service.database, "worker", most, limits)

    async def see_through(self, claim):
        service = self.deployment.service
        ledger = Ledger(service.database, "worker", lambda: service.setup)
        worked = await steps.work(Attempt(service, ledger, claim, service.store.get(claim.run_id)))
        await ledger.flush()
        worked = steps.Worked.model_validate(json.loads(worked.model_dump_json()))
        sent = [await steps.send(service, claim, worked.target, name) for name in worked.channels]
        steps.record(service, claim, worked, sent)

    async def work_off(self):
        while claims := self.claim():
            await asyncio.gather(*map(self.see_through, claims))

    async def handle(self, event, payload, name="main"):
        """The delivery, once it has ended."""
        receipt = await (self.post(event, payload, name) if event else self.call(name, payload))
        await self.work_off()
        return self.deployment.delivery(receipt["delivery"])

    def result(self, delivery):
        assert delivery.run_id, delivery.detail
        return self.deployment.service.store.get(delivery.run_id)


@pytest.fixture
def server(deployment):
    return InProcess(deployment)
