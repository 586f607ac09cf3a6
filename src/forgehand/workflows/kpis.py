"""How well workflows do, for the command line and the dashboard alike."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import groupby
from typing import Any

from sqlalchemy import Row, select

from forgehand.result import Record
from forgehand.runs.database import Database
from forgehand.runs.tables import workflows

_ENDED = ("done", "escalated", "stopped")


class Figures(Record):
    """A figure is None where no run gives it."""

    runs: int
    succeeded: int
    failed: int
    success_rate: float | None
    mean_attempts: float | None
    streak: int
    best_streak: int
    cost_usd: float
    mean_cost_usd: float | None
    diff_to_plan: float | None
    unplanned_share: float | None


class Kpis(Record):
    overall: Figures
    workflows: dict[str, Figures]
    weeks: dict[str, Figures]
    """By the date of their Monday, in UTC."""


def read_runs(database: Database, since: float, name: str | None = None) -> Sequence[Row[Any]]:
    """Oldest first."""
    narrow = (column for column in workflows.c if column.name not in ("document", "edits"))
    query = select(*narrow).where(workflows.c.started_at >= since).order_by(workflows.c.started_at)
    with database.reading() as connection:
        return connection.execute(query.where(workflows.c.name == name) if name else query).all()


def kpis(runs: Sequence[Row[Any]]) -> Kpis:
    by_name, by_week = defaultdict(list), defaultdict(list)
    for run in runs:
        day = datetime.fromtimestamp(run.started_at, UTC).date()
        by_name[run.name].append(run)
        by_week[str(day - timedelta(day.weekday()))].append(run)
    return Kpis(
        overall=figures(runs),
        workflows={name: figures(by_name[name]) for name in sorted(by_name)},
        weeks={week: figures(own) for week, own in by_week.items()},
    )


def figures(runs: Sequence[Row[Any]]) -> Figures:
    ended = [run for run in runs if run.state in _ENDED]
    planned = [run for run in ended if run.planned and run.changed]
    stretches = [len(list(own)) * is_done for is_done, own in groupby(run.state == "done" for run in ended)]
    changed = sum(run.changed for run in planned)
    return Figures(
        runs=len(runs),
        succeeded=sum(stretches),
        failed=len(ended) - sum(stretches),
        success_rate=_ratio(sum(stretches), len(ended)),
        mean_attempts=_ratio(sum(run.attempts for run in ended), len(ended)),
        streak=stretches[-1] if stretches else 0,
        best_streak=max(stretches, default=0),
        cost_usd=sum(run.cost_usd for run in runs),
        mean_cost_usd=_ratio(sum(run.cost_usd for run in ended), len(ended)),
        diff_to_plan=_ratio(changed, sum(run.planned for run in planned)),
        unplanned_share=_ratio(sum(run.unplanned for run in planned), changed),
    )


def _ratio(part: float, whole: int) -> float | None:
    return part / whole if whole else None
