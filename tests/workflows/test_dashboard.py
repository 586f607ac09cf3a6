"""The dashboard's page of KPIs."""

import re
import time

from forgehand.runs import tables
from forgehand.server.app import create_app
from tests.support.dashboard import PASSWORD, insert, open_service, script, visitor


def test_the_page_shows_the_figures_over_time(tmp_path):
    service = open_service(tmp_path)
    for days, state in ((40, "done"), (2, "escalated"), (0, "done")):
        row = {"id": str(days), "started_at": time.time() - days * 86400, "name": "feature", "state": state}
        sizes = {"attempts": 2, "planned": 4, "changed": 5, "unplanned": 1, "cost_usd": 0.5, "version": 1}
        insert(service, tables.workflows, **row, **sizes, target="", document="", edits=b"")

    api = script(service)
    month, ever = api.get("/workflows").json(), api.get("/workflows?period=all").json()
    assert [point["runs"] for point in month["points"]] == [0] * 27 + [1, 0, 1]
    assert (month["overall"]["success_rate"], sum(point["runs"] for point in ever["points"])) == (0.5, 3)

    browser = visitor(create_app(service))
    proof = re.search(r'name="proof" value="(.+?)"', browser.get("/dashboard/login").text)[1]
    browser.post("/dashboard/login", data={"username": "admin", "password": PASSWORD, "proof": proof})
    assert all(
        text in browser.get("/dashboard/workflows").text for text in ("1.25", "20% of files unplanned")
    )
