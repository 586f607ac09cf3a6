"""Workflows on a server: the dashboard, and retention."""

import re
import time

from sqlalchemy import select

from forgehand.config.server import Retention
from forgehand.runs import tables
from forgehand.server.app import create_app
from forgehand.server.retention import sweep
from tests.support.dashboard import PASSWORD, insert, open_service, result, save, script, visitor


def signed_in(service):
    browser = visitor(create_app(service))
    proof = re.search(r'name="proof" value="(.+?)"', browser.get("/dashboard/login").text)[1]
    browser.post("/dashboard/login", data={"username": "admin", "password": PASSWORD, "proof": proof})
    return browser


def add_workflow(service, id, days, state="done", target="", pull_request=None):
    row = {"id": id, "started_at": time.time() - days * 86400, "name": "feature", "state": state}
    sizes = {"attempts": 2, "planned": 4, "changed": 5, "unplanned": 1, "cost_usd": 0.5, "version": 1}
    insert(
        service,
        tables.workflows,
        **row,
        **sizes,
        target=target,
        pull_request=pull_request,
        document="",
        edits=b"",
    )


def test_the_page_shows_the_figures_over_time(tmp_path):
    service = open_service(tmp_path)
    for days, state in ((40, "done"), (2, "escalated"), (0, "done")):
        add_workflow(service, str(days), days, state)

    api = script(service)
    month, ever = api.get("/workflows").json(), api.get("/workflows?period=all").json()
    assert [point["runs"] for point in month["points"]] == [0] * 27 + [1, 0, 1]
    assert (month["overall"]["success_rate"], sum(point["runs"] for point in ever["points"])) == (0.5, 3)

    browser = signed_in(service)
    assert all(
        text in browser.get("/dashboard/workflows").text for text in ("1.25", "20% of files unplanned")
    )


async def test_a_run_page_lists_the_phases_while_it_runs_and_after(flows, tmp_path):
    waiting = await flows.run("chore", "workflows.autonomy=approve_plan")
    (tmp_path / "server").mkdir()
    service = open_service(tmp_path / "server")
    browser = signed_in(service)
    for running in (True, False):
        save(service, waiting, running=running)
        page = browser.get(f"/dashboard/runs/{waiting.id}").text
        card = re.search(r'id="phases">(.+?)</section>', page, re.S)[1]
        assert all(text in card for text in ("Guard the divisor.", "Passed", "build → test", "stats.py"))


def test_retention_deletes_a_workflow_with_the_last_of_its_runs(tmp_path):
    service = open_service(tmp_path)
    for id in ("old", "from-the-command-line", "steered", "steered-on-its-pull"):
        add_workflow(service, id, 100, target=id, pull_request="pull" if "pull" in id else None)
    add_workflow(service, "recent", 1)
    save(service, result("old", ago=100 * 86400, mode="workflow", target="old"))
    service.store.save(result("from-the-command-line", ago=100 * 86400, mode="workflow"))
    for target in ("steered", "pull"):
        save(service, result(f"approval-{target}", mode="workflow", target=target))

    sweep(service.database, tmp_path / "mirrors", Retention())

    with service.database.reading() as connection:
        kept = set(connection.scalars(select(tables.workflows.c.id)))
    assert kept == {"recent", "from-the-command-line", "steered", "steered-on-its-pull"}
