"""The server under load: many reviews at once, a flood of webhooks while it reviews, and a long day's runs.

The forge is the tests' fake GitHub and the model is scripted, so this measures forgehand alone.
"""

import argparse
import asyncio
import multiprocessing
import os
import statistics
import sysconfig
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import psutil
from sqlalchemy import func, select

from benchmarks.measure import print_table
from forgehand.runs.tables import deliveries
from tests.support import postgres
from tests.support.github.stage import GitHubStage
from tests.support.model import ModelStub
from tests.support.reviews import finds
from tests.support.server import Deployment, comment_event, forge_trigger, signed

CONCURRENT = 50
MODULES = ("bisect", "colorsys", "fnmatch", "glob", "netrc", "queue", "sched", "shlex")
PAYLOAD_BYTES = 20_000
CONNECTIONS = 32


def open_pulls(stage):
    """Each changes every tenth line of eight modules of the standard library."""
    library = Path(sysconfig.get_path("stdlib"))
    sources = {f"{name}.py": (library / f"{name}.py").read_text().split("\n") for name in MODULES}
    stage.push("main", {path: "\n".join(lines) for path, lines in sources.items()})
    for number in range(CONCURRENT):
        head = {
            path: "\n".join(f"{line}  # {number}" if n % 10 == 9 else line for n, line in enumerate(lines))
            for path, lines in sources.items()
        }
        yield stage.open_pull({}, head, branch=f"change-{number}").number


def ask(repository, pulls, number):
    """A command is never folded, and its words keep the cache from answering."""
    event = comment_event(
        repository, pulls[number % len(pulls)], f"/forgehand review Pass {number}.", number + 1
    )
    return signed("issue_comment", event | {"padding": "x" * PAYLOAD_BYTES})


def count(deployment, *states):
    with deployment.service.database.reading() as connection:
        return connection.scalar(select(func.count()).where(deliveries.c.state.in_(states)))


def megabytes(processes):
    """Proportional set size, which counts a shared page once."""
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total / 1e6


def at_once(deployment, server, model, requests):
    """The model answers nobody until it has heard from every review."""
    everyone, answer, peak = threading.Event(), model.answer, 0
    model.answer = lambda request: everyone.wait() and answer(request)
    for request in requests:
        deployment.http.post("/webhooks/main", **request).raise_for_status()
    while count(deployment, "queued", "running"):
        if (
            len({request.text.partition("Pass ")[2].partition(".")[0] for request in model.requests})
            >= CONCURRENT
        ):
            everyone.set()
        peak = max(peak, megabytes([server, *server.children(recursive=True)]))
        time.sleep(0.2)
    model.answer = answer
    assert count(deployment, "done") == CONCURRENT, deployment.log
    print_table(["Reviews at once", "Peak MB, with the worker and git"], [[CONCURRENT, f"{peak:.0f}"]])


def flood(port, repository, pulls, rate, total):
    """Each latency counts from when the request was due, so a stall cannot hide behind a waiting client."""

    def wire(request):
        headers = request["headers"] | {"Host": "127.0.0.1", "Content-Length": len(request["content"])}
        head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        return f"POST /webhooks/main HTTP/1.1\r\n{head}\r\n".encode() + request["content"]

    requests, latencies = [wire(ask(repository, pulls, CONCURRENT + n)) for n in range(total)], []

    async def send(first):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for number in range(first, total, CONNECTIONS):
            due = started + number / rate
            await asyncio.sleep(due - time.monotonic())
            writer.write(requests[number])
            assert b'"queued"' in await reader.readuntil(b"}")
            latencies.append(time.monotonic() - due)

    async def send_all():
        await asyncio.gather(*map(send, range(CONNECTIONS)))

    started = time.monotonic()
    asyncio.run(send_all())
    return latencies, time.monotonic() - started


def while_reviewing(deployment, server, repository, pulls, rate, total):
    before, cpu = count(deployment, "done"), sum(server.cpu_times()[:2])
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        latencies, seconds = pool.submit(flood, deployment.port, repository, pulls, rate, total).result()
    percentiles = statistics.quantiles(latencies, n=100)
    times = [f"{1000 * value:.0f}" for value in (percentiles[49], percentiles[98], max(latencies))]
    print_table(
        [
            "Deliveries",
            "Stored a second",
            "Median ms",
            "p99 ms",
            "Longest ms",
            "CPU ms each",
            "Reviews done meanwhile",
        ],
        [
            [
                total,
                f"{total / seconds:.0f}",
                *times,
                f"{1000 * (sum(server.cpu_times()[:2]) - cpu) / total:.2f}",
                count(deployment, "done") - before,
            ]
        ],
    )


def over_many_runs(deployment, server, model, runs):
    [worker], rows = server.children(), []
    for mark in range(runs // 5, runs + 1, runs // 5):
        while count(deployment, "done") < mark:
            assert not count(deployment, "failed"), deployment.log
            model.requests.clear()
            time.sleep(0.5)
        rows.append([mark, f"{megabytes([server]):.0f}", f"{megabytes([worker]):.0f}", worker.num_fds()])
    print_table(["Runs", "Server MB", "Worker MB", "Worker's open files"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rate", type=int, default=250, help="deliveries a second")
    parser.add_argument("--deliveries", type=int, default=5000)
    parser.add_argument("--runs", type=int, default=1000, help="0 leaves out the long part")
    parser.add_argument("--postgresql", action="store_true")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stage = stack.enter_context(GitHubStage(folder).running())
        model = stack.enter_context(ModelStub(finds()))
        database = options.postgresql and stack.enter_context(postgres.running()).new_database()
        deployment = stack.enter_context(closing(Deployment(folder)))
        deployment.env |= stage.env | model.env | {"FORGEHAND_DATABASE_URL": database or ""}
        trigger, pulls = forge_trigger("github", stage.repo.server), list(open_pulls(stage))
        deployment.configure(trigger, queue={"concurrency": CONCURRENT})
        server = psutil.Process(deployment.serve().pid)
        at_once(deployment, server, model, [ask(stage.repo.path, pulls, n) for n in range(CONCURRENT)])
        deployment.configure(trigger)
        time.sleep(2)  # For the reload.
        print(f"Load average before the flood: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores.\n")
        while_reviewing(deployment, server, stage.repo.path, pulls, options.rate, options.deliveries)
        if options.runs:
            over_many_runs(deployment, server, model, options.runs)


if __name__ == "__main__":
    main()
