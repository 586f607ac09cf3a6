"""Taking deliveries from the queue and seeing each through its steps."""

import asyncio
import logging
import time
from contextlib import suppress
from functools import partial

from forgehand.failures import ForgehandError, as_error
from forgehand.result import Delivery
from forgehand.server import durable, queue, steps
from forgehand.server.attempt import MOST_ATTEMPTS, Attempt
from forgehand.server.ledger import Ledger
from forgehand.server.presence import Presence
from forgehand.server.queue import Claim, Ending
from forgehand.server.service import Service
from forgehand.server.steps import Worked, surely
from forgehand.server.upkeep import Upkeep

_POLL_SECONDS = 0.25
_LAST_WORD_SECONDS = 8
_CANCELLED = ("cancelled", "An administrator cancelled the run.")
_STOPPED = ("server_stopped", "The server stopped before the run had finished.")

_log = logging.getLogger(__name__)


class Worker:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._database = service.database
        self._presence = Presence(service.database, service.home.data / "workers", self._slots)
        self._ledger = Ledger(service.database, self._presence.id, lambda: service.setup)
        self._workflows = durable.Workflows(self._follow)
        self._held: set[tuple[int, float]] = set()
        self._attempts: dict[int, Attempt] = {}
        self._changed = asyncio.Event()
        self._stopping = self._out_of_time = False

    @property
    def _slots(self) -> int:
        return self._service.setup.settings.queue.concurrency

    async def run(self) -> None:
        """Until `stop`."""
        self._workflows.launch(self._database, self._presence.id)
        upkeep = Upkeep(self._service, self._presence, is_busy=lambda: bool(self._held))
        inherited = await surely(upkeep.take_over)
        upkeep.start()
        if inherited:
            await asyncio.sleep(durable.HANDOVER_SECONDS)  # What was cut short comes before anything new.
        _log.info("The worker is ready.", extra={"fields": {"worker": self._presence.id}})
        while not self._stopping:
            await self._turn()
        await self._wait_for_runs(self._service.setup.settings.queue.shutdown_seconds)
        self._out_of_time = True
        for attempt in self._attempts.values():
            attempt.stop(ForgehandError(*_STOPPED))
        await self._wait_for_runs(_LAST_WORD_SECONDS)
        upkeep.stop()
        await asyncio.to_thread(self._presence.leave)

    def stop(self) -> None:
        self._stopping = True
        self._changed.set()

    async def _wait_for_runs(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self._held and time.monotonic() < deadline:
            await self._turn()

    async def _turn(self) -> None:
        self._changed.clear()
        try:
            if not self._stopping:
                await self._fill_slots()
            if self._attempts:
                for number in await asyncio.to_thread(queue.cancelled, self._database, self._presence.id):
                    if number in self._attempts:
                        self._attempts[number].stop(ForgehandError(*_CANCELLED))
        except ForgehandError as error:
            _log.warning("%s", error.message)
            await asyncio.sleep(1)
        with suppress(TimeoutError):
            await asyncio.wait_for(self._changed.wait(), _POLL_SECONDS)

    async def _fill_slots(self) -> None:
        settings, me = self._service.setup.settings, self._presence.id
        limits = {name: one.concurrency for name, one in settings.workspaces.items() if one.concurrency}
        if (free := self._slots - len(self._held)) <= 0:
            return
        try:
            claims = await asyncio.to_thread(queue.claim, self._database, me, free, limits)
        except ForgehandError:  # The commit may have gone through, with only its answer lost.
            mine = await surely(queue.claims_of, self._database, me)
            claims = [claim for claim in mine if (claim.id, claim.started_at) not in self._held]
        self._held |= {(claim.id, claim.started_at) for claim in claims}
        for claim in claims:
            await self._workflows.start(claim)

    async def _follow(self, number: int, started_at: float) -> None:
        self._held.add((number, started_at))
        try:
            if claim := await surely(queue.adopt, self._database, number, started_at, self._presence.id):
                await self._see_through(claim)
        finally:
            self._held.discard((number, started_at))
            self._changed.set()

    async def _see_through(self, claim: Claim) -> None:
        try:
            worked = await durable.step("work", Worked, partial(self._work, claim))
            sending = (
                durable.step(
                    f"send {name}", Delivery, partial(steps.send, self._service, claim, target, name)
                )
                for name in worked.channels
                if (target := worked.target)
            )
            await surely(steps.record, self._service, claim, worked, await asyncio.gather(*sending))
        except Exception as fault:  # noqa: BLE001 - or the delivery would hold its lane for ever.
            _log.exception("A delivery met an unexpected error.", extra={"fields": {"delivery": claim.id}})
            error = as_error(fault)
            ending = Ending("failed", error.category, self._service.setup.redactor()(error.message))
            await surely(steps.record, self._service, claim, Worked(ending=ending), ())

    async def _work(self, claim: Claim) -> Worked:
        earlier = await surely(self._service.store.get, claim.run_id) if claim.attempts > 1 else None
        # Runs that are taken over arrive all at once, whatever room there is.
        while len(self._attempts) >= max(self._slots, 1) and not self._out_of_time:  # noqa: ASYNC110
            await asyncio.sleep(_POLL_SECONDS)
        attempt = self._attempts[claim.id] = Attempt(self._service, self._ledger, claim, earlier)
        if claim.cancel_requested or self._out_of_time:
            attempt.stop(ForgehandError(*(_CANCELLED if claim.cancel_requested else _STOPPED)))
        elif claim.attempts > MOST_ATTEMPTS:
            attempt.stop(ForgehandError("crashed", f"The run was cut short {MOST_ATTEMPTS} times."))
        try:
            return await steps.work(attempt)
        finally:
            del self._attempts[claim.id]
            await self._ledger.flush()
