"""One cap on what all of a benchmark's reviews spend."""

import sys
from contextlib import suppress

from forgehand.config.schema import Limits, RateLimit
from forgehand.failures import ForgehandError
from forgehand.models.budget import Budget, Reservation, Size
from forgehand.models.spec import ModelSpec
from forgehand.publish.wording import money
from forgehand.result import Usage


class Cap:
    def __init__(self, dollars: float) -> None:
        self.total = Budget(Limits(max_cost_usd=dollars, max_tokens=sys.maxsize), RateLimit())
        self.error = ForgehandError("benchmark_cap", f"Going on could pass `--max-cost` ({money(dollars)}).")
        self.is_reached = False

    def budget(self, limits: Limits, rate_limit: RateLimit) -> Budget:
        return _Share(limits, rate_limit, self)

    async def reserve(self, spec: ModelSpec, size: Size, output_tokens: int) -> Reservation:
        """In full or not at all, since a shortened reply would be held against the model."""
        with suppress(ForgehandError):
            reservation = await self.total.reserve(spec, size, output_tokens)
            if not reservation.shrunk_by:
                return reservation
            self.total.release(reservation, maybe_billed=False)
        self.is_reached = True
        raise self.error


class _Share(Budget):
    """A review's own budget, whose every call is also held against the cap."""

    def __init__(self, limits: Limits, rate_limit: RateLimit, cap: Cap) -> None:
        super().__init__(limits, rate_limit)
        self._cap = cap
        self._twins: dict[Reservation, Reservation] = {}

    async def reserve(self, spec: ModelSpec, size: Size, output_tokens: int) -> Reservation:
        own = await super().reserve(spec, size, output_tokens)
        try:
            self._twins[own] = await self._cap.reserve(spec, size, own.output_tokens)
        finally:
            if own not in self._twins:
                super().release(own, maybe_billed=False)
        return own

    def settle(self, reservation: Reservation, used: Usage, seconds: float) -> None:
        self._cap.total.settle(self._twins.pop(reservation), used, seconds)
        super().settle(reservation, used, seconds)

    def release(self, reservation: Reservation, *, maybe_billed: bool) -> None:
        if twin := self._twins.pop(reservation, None):
            self._cap.total.release(twin, maybe_billed=maybe_billed)
        super().release(reservation, maybe_billed=maybe_billed)
