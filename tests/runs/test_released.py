"""What a release stored opens, whole, in every later one."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from forgehand.runs.store import Store


def holds(now, then):
    if isinstance(then, dict):
        return all(holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


@pytest.mark.parametrize(
    "dump", sorted(Path(__file__).with_name("released").iterdir()), ids=lambda dump: dump.stem
)
def test_a_released_database_opens_with_its_runs(dump, tmp_path):
    with closing(sqlite3.connect(tmp_path / "forgehand.sqlite")) as database:
        database.executescript(dump.read_text(encoding="utf-8"))
        [(document,)] = database.execute("SELECT document FROM results")
    result = Store(tmp_path).find("last")
    assert result.findings
    assert holds(result.model_dump(mode="json"), json.loads(document))
