"""How long each page of the dashboard takes with many stored runs: `scripts/benchmark dashboard [RUNS]`."""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import httpx2

from benchmarks.measure import print_table
from forgehand.server.app import create_app
from tests.support import postgres
from tests.support.browser import serving
from tests.support.dashboard import FINDING, PASSWORD, add_history, add_scenes, open_service, result, save

REPEATS = 7
DAYS = 90
REPOSITORIES = [f"team-{n % 20}/service-{n}" for n in range(500)]


def pages(runs):
    return {
        "Overview, 24 hours": "/overview?period=day",
        "Overview, 30 days": "/overview",
        "Overview, all time": "/overview?period=all",
        "Runs": "/runs",
        "Runs, 80 days back": f"/runs?after={time.time() - 80 * 86400}_x",
        "Runs, failed ones by cost": "/runs?status=failed&sort=cost",
        "Runs, deep among those with no findings": "/runs?sort=findings&after=0_past-05",
        "Runs, a search with no match": "/runs?q=nothing",
        "A run": "/runs/review",
        "A run with 200 findings, 20,000 files and 2,000 steps": "/runs/large",
        "Deliveries": "/deliveries",
        "Deliveries, a search with no match": "/deliveries?q=nothing",
        "A delivery": f"/deliveries/{runs // 2}",
        "Queue": "/queue",
        "Projects, 30 days": "/projects",
        "Projects, all time": "/projects?period=all",
        "Providers, 30 days": "/providers",
        "Providers, all time": "/providers?period=all",
    }


def add_large_run(service):
    coverage = [{"path": f"src/module_{n}.py", "status": "reviewed"} for n in range(20_000)]
    step = {"kind": "tool_result", "tool": "read_file", "text": "a line of code\n" * 300}
    steps = [{"conversation": f"shard {n % 50}", "seconds": n / 10, **step} for n in range(2_000)]
    save(service, result("large", seconds=200, findings=[FINDING] * 200, coverage=coverage), steps)


def milliseconds(client, path):
    return (
        statistics.median(client.get(path).raise_for_status().elapsed.total_seconds() for _ in range(REPEATS))
        * 1000
    )


def measure_pages(runs, **env):
    with tempfile.TemporaryDirectory() as folder:
        service = open_service(Path(folder), **env)
        add_history(service, runs, DAYS, REPOSITORIES)
        add_scenes(service)
        add_large_run(service)
        if not service.database.is_sqlite:
            with service.database.writing() as connection:
                connection.exec_driver_sql("ANALYZE")  # As autovacuum soon would.
        with (
            serving(create_app(service)) as url,
            httpx2.Client(base_url=f"{url}/dashboard", trust_env=False) as client,
        ):
            login = client.post("/api/login", json={"username": "admin", "password": PASSWORD})
            client.cookies["forgehand_session"] = login.json()["token"]
            return [f"{milliseconds(client, path):.0f} ms" for path in pages(runs).values()]


def main(runs=100_000):
    on_sqlite = measure_pages(runs)
    with postgres.running() as server:
        on_postgresql = measure_pages(runs, FORGEHAND_DATABASE_URL=server.new_database())
    print_table(("Page", "SQLite", "PostgreSQL"), zip(pages(runs), on_sqlite, on_postgresql, strict=True))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
