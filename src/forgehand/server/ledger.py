"""The daily caps. A model call's worst case is held in the database before it is sent."""

import asyncio
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

from sqlalchemy import Connection, Table, delete, func, select

from forgehand.config.schema import Limits, RateLimit
from forgehand.failures import ForgehandError
from forgehand.models.budget import Budget, Reservation, Size
from forgehand.models.spec import ModelSpec
from forgehand.result import Usage
from forgehand.runs.database import Database, upsert
from forgehand.runs.tables import holds, spending
from forgehand.server.queue import patiently
from forgehand.server.setup import Setup

_POLL_SECONDS = 0.25


class Ledger:
    def __init__(self, database: Database, worker: str, setup: Callable[[], Setup]) -> None:
        self._database = database
        self._worker = worker
        self._setup = setup
        self._thread = ThreadPoolExecutor(1)  # One, so that a hold is never settled before it is written.

    async def hold(self, name: str, workspace: str, dollars: float) -> None:
        """Waits while only other calls' holds are in the way, since most of a hold comes back."""
        while True:
            if await asyncio.wrap_future(
                self._thread.submit(patiently, self._hold, name, workspace, dollars)
            ):
                return
            await asyncio.sleep(_POLL_SECONDS)

    def settle(self, name: str, dollars: float) -> None:
        self._thread.submit(patiently, self._settle, name, dollars)

    async def flush(self) -> None:
        await asyncio.wrap_future(self._thread.submit(lambda: None))

    def _hold(self, name: str, workspace: str, dollars: float) -> bool:
        setup, day = self._setup(), f"{datetime.now(UTC):%Y-%m-%d}"
        caps: Sequence[tuple[str, float | None, str | None]] = (
            ("queue", setup.settings.queue.daily_cost_usd, None),
            (f"workspaces.{workspace}", setup.workspace(workspace).daily_cost_usd, workspace),
        )
        with self._database.alone() as connection:
            fits = True
            for section, cap, scope in caps:
                if cap is None:
                    continue
                spent = _total(connection, spending, day, scope)
                if spent + dollars > cap:
                    message = f"Going on could pass `{section}.daily_cost_usd` (${cap:g})."
                    raise ForgehandError(
                        "daily_cost_limit", f"{message} Today's runs have spent ${spent:.2f}."
                    )
                fits &= spent + _total(connection, holds, day, scope) + dollars <= cap
            if fits:
                row = {
                    "id": name,
                    "day": day,
                    "workspace": workspace,
                    "worker": self._worker,
                    "dollars": dollars,
                }
                upsert(connection, holds, [row])
        return fits

    def _settle(self, name: str, dollars: float) -> None:
        ending = delete(holds).where(holds.c.id == name).returning(holds.c.day, holds.c.workspace)
        with self._database.alone() as connection:
            rows = [{**row, "dollars": dollars} for row in connection.execute(ending).mappings()]
            upsert(connection, spending, rows, adding=True)


def forfeit(connection: Connection, worker: str) -> None:
    """Nobody knows what a dead worker's last calls cost, so they count in full."""
    ending = delete(holds).where(holds.c.worker == worker)
    rows = connection.execute(ending.returning(holds.c.day, holds.c.workspace, holds.c.dollars)).mappings()
    upsert(connection, spending, [dict(row) for row in rows], adding=True)


def _total(connection: Connection, table: Table, day: str, workspace: str | None) -> float:
    query = select(func.sum(table.c.dollars)).where(table.c.day == day)
    return connection.scalar(query.where(table.c.workspace == workspace) if workspace else query) or 0.0


class DailyBudget(Budget):
    """A run's budget, whose calls also count toward the day's caps."""

    def __init__(self, ledger: Ledger, workspace: str, limits: Limits, rate_limit: RateLimit) -> None:
        super().__init__(limits, rate_limit)
        self._ledger = ledger
        self._workspace = workspace
        self._holds: dict[Reservation, str] = {}

    async def reserve(self, spec: ModelSpec, size: Size, output_tokens: int) -> Reservation:
        reservation = await super().reserve(spec, size, output_tokens)
        if reservation.worst.dollars:
            self._holds[reservation] = name = uuid.uuid4().hex
            try:
                await self._ledger.hold(name, self._workspace, reservation.worst.dollars)
            except BaseException:
                self.release(reservation, maybe_billed=False)
                raise
        return reservation

    def settle(self, reservation: Reservation, used: Usage, seconds: float) -> None:
        self._end_hold(reservation, used.cost_usd)
        super().settle(reservation, used, seconds)

    def release(self, reservation: Reservation, *, maybe_billed: bool) -> None:
        self._end_hold(reservation, reservation.worst.dollars if maybe_billed else 0.0)
        super().release(reservation, maybe_billed=maybe_billed)

    def _end_hold(self, reservation: Reservation, dollars: float) -> None:
        if name := self._holds.pop(reservation, None):
            self._ledger.settle(name, dollars)
