"""The span of time that a page covers, in whole hours or days of UTC, and the totals of its runs."""

import time
from typing import Any, Literal

from sqlalchemy import BigInteger, ColumnElement, Label, cast, func, true

from forgehand.runs.tables import runs
from forgehand.server.dashboard.pages.page import Query

HOUR, DAY = 3600, 86400

Period = Literal["day", "week", "month", "all"]
STEPS: dict[Period, tuple[int, int]] = {"day": (24, HOUR), "week": (7, DAY), "month": (30, DAY)}

FAILED = ~runs.c.running & (runs.c.status == "failed")
TIMED = ~runs.c.running & runs.c.status.not_in(("failed", "skipped"))
"""Runs that did their work. The others would flatter the latency."""


class InPeriod(Query):
    period: Period = "month"

    @property
    def start(self) -> int | None:
        if self.period == "all":
            return None
        count, width = STEPS[self.period]
        return (int(time.time()) // width + 1 - count) * width

    @property
    def within(self) -> ColumnElement[bool]:
        return runs.c.started_at >= start if (start := self.start) else true()


def count(name: str, condition: ColumnElement[bool]) -> Label[int]:
    return func.count().filter(condition).label(name)


def sums(*names: str) -> list[Label[Any]]:
    """The cast keeps PostgreSQL's sums of integers from becoming decimals."""
    totals = {name: func.coalesce(func.sum(runs.c[name]), 0) for name in names}
    return [
        (total if name == "cost_usd" else cast(total, BigInteger)).label(name)
        for name, total in totals.items()
    ]


MEAN_SECONDS = func.avg(runs.c.seconds).filter(TIMED).label("mean_seconds")
