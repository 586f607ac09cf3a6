"""Stored runs, a page at a time. Only a lab run's document is looked into."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Row, String, and_, case, func, select, true

from forgehand.lab.records import MODE
from forgehand.runs.database import Database
from forgehand.runs.tables import results, runs

PAGE = 200
FILTERS: dict[str, ColumnElement[bool]] = {
    "all runs": true(),
    "with findings": runs.c.findings > 0,
    "blocking": runs.c.verdict == "request_changes",
    "inconclusive": and_(runs.c.status.in_(("failed", "partial")), ~runs.c.running),
    "lab runs": runs.c.mode == MODE,
}
_SEARCHED = ("id", "target", "repository", "mode", "model", "status", "verdict", "skip_reason", "failure")


def page(database: Database, name: str, search: str, *, after: str | None = None) -> Sequence[Row[Any]]:
    """Newest first, from just past the run `after`."""
    outcome = select(func.json_extract(results.c.document, "$.lab.outcome")).where(
        results.c.run_id == runs.c.id
    )
    columns = (runs, case((runs.c.mode == MODE, outcome.scalar_subquery())).label("outcome"))
    query = select(*columns).where(_wanted(name, search)).order_by(runs.c.id.desc()).limit(PAGE)
    with database.reading() as connection:
        return connection.execute(query.where(runs.c.id < after) if after else query).all()


def count(database: Database, name: str, search: str) -> int:
    with database.reading() as connection:
        return connection.scalar(select(func.count()).select_from(runs).where(_wanted(name, search))) or 0


def _wanted(name: str, search: str) -> ColumnElement[bool]:
    # SQLite's LIKE ignores letter case, and one text is far quicker to search than many columns.
    text = func.printf("%s " * len(_SEARCHED), *(runs.c[column] for column in _SEARCHED), type_=String)
    return and_(FILTERS[name], *(text.contains(word, autoescape=True) for word in search.split()))
