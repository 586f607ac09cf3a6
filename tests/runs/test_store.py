"""The store, on SQLite and on a real PostgreSQL."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import select, text

from forgehand.failures import ForgehandError
from forgehand.runs.database import Database
from forgehand.runs.migrations import upgrade
from forgehand.runs.store import Store
from forgehand.runs.tables import REVISION, metadata, runs
from tests.support.channels import finding, result


@pytest.fixture
def connect(database_env, tmp_path):
    url = database_env.get("FORGEHAND_DATABASE_URL")
    return lambda: Database.postgresql(url) if url else Database.in_folder(tmp_path)


def test_a_run_comes_back_whole_and_fills_its_columns(connect):
    store = Store(connect(), {"workspace": "core", "trigger": "main", "repository": "a/b"})
    run = result(
        finding(), finding(severity="nit"), omitted_findings=3, model="openai/gpt-4.1", target="a\0b"
    )
    store.save(run.model_copy(update={"findings": ()}), running=True)
    store.save(run, [{"kind": "reply"}])
    assert (store.get(run.id), store.find(run.id[:6]), store.get("none")) == (run, run, None)
    assert store.transcript(run.id) == [{"kind": "reply"}]
    with store.database.reading() as connection:
        row = connection.execute(select(runs)).one()
    assert (row.running, row.workspace, row.provider, row.target) == (False, "core", "openai", "ab")
    assert (row.findings, row.major, row.nit, row.started_at) == (5, 1, 1, run.started_at.timestamp())


def test_answers_are_replaced_and_recalled_in_any_number(connect):
    store, many = Store(connect()), {f"key{n}": str(n) for n in range(1200)}
    store.remember({"key1": "old"})
    store.remember(many)
    assert store.recall([*many, "absent"]) == many


def test_the_migrations_build_exactly_the_tables(connect):
    database = connect()
    with database.alone() as connection:
        metadata.drop_all(connection)
        connection.execute(text("DROP TABLE alembic_version"))
        upgrade(connection)
    with database.reading() as connection:
        context = MigrationContext.configure(connection, opts={"compare_type": True})
        assert (context.get_current_revision(), compare_metadata(context, metadata)) == (REVISION, [])


def test_a_database_of_a_newer_release_is_refused(connect):
    with connect().writing() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '999'"))
    with pytest.raises(ForgehandError, match="newer release"):
        connect()


def test_many_may_open_a_fresh_database_at_once(connect):
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda _: Store(connect()).recent(1), range(6))) == [[]] * 6


@pytest.mark.parametrize(
    "url", ["mysql://me:hunter2@127.0.0.1/db", "hunter2", "postgresql://me:hunter2@h:port/db"]
)
def test_a_wrong_url_is_refused_without_being_shown(url):
    with pytest.raises(ForgehandError) as caught:
        Database.postgresql(url)
    assert caught.value.category == "invalid_config" and "hunter2" not in caught.value.message


def test_the_command_line_loads_nothing_of_the_server(tmp_path):
    program = (
        "import sys, pathlib, forgehand.cli.main; from forgehand.runs.store import Store\n"
        "for _ in range(2): Store(pathlib.Path(sys.argv[1])).remember({'a': 'b'})\n"
        "print({'alembic', 'dbos', 'psycopg', 'starlette', 'sqlalchemy.dialects.postgresql'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", program, tmp_path], text=True) == "set()\n"
