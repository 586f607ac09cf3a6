"""Processes are killed at random, and still each pull request is reviewed and published once.

`FORGEHAND_CHAOS=200` sets the number of deliveries, of which a quarter are repeats.
`FORGEHAND_CHAOS_FORGE=gitea` uses a real Gitea, which is slow to open pull requests, in place of the fake GitHub.
"""

import os
import random
import threading
import time
from collections import Counter
from contextlib import suppress

import httpx2
import psutil
import pytest

from forgehand.runs.tables import UNFINISHED, deliveries
from tests.support.channels import bot
from tests.support.gitea_server import eventually
from tests.support.reviews import AFTER, BEFORE, claim, diff_of, finds
from tests.support.server import forge_trigger, pull_event, signed

DELIVERIES = int(os.environ.get("FORGEHAND_CHAOS", "16"))
FORGE = os.environ.get("FORGEHAND_CHAOS_FORGE", "github")
PULLS = DELIVERIES * 3 // 4
SLOTS = 3


class Cluster:
    """Each worker has a folder of its own, as on a machine of its own, so only its silence gives it away."""

    def __init__(self, deployment, workers):
        self._deployment, self.kills = deployment, Counter()
        self.processes = {name: self._start(name) for name in ["server", *workers]}

    def _start(self, name):
        deployment = self._deployment
        if name == "server":
            return deployment.start("serve", f"--port={deployment.port}")
        config, home = deployment.directory / "worker.yml", str(deployment.directory / name)
        return deployment.start("worker", config=config, FORGEHAND_HOME=home)

    def kill(self, name):
        self.kills[name] += 1
        if name == "child":  # The server starts it again.
            for child in psutil.Process(self.processes["server"].pid).children():
                with suppress(psutil.NoSuchProcess):
                    child.kill()
            return
        process = self.processes.pop(name)
        process.kill()
        process.wait()
        if name != "lost":
            self.processes[name] = self._start(name)


def open_pulls(stage):
    stage.push("main", {"stats.py": BEFORE})
    changes = {f"change-{n}": {"stats.py": f"{AFTER}NUMBER = {n}\n"} for n in range(PULLS)}
    return [stage.open_pull({}, files, branch=branch) for branch, files in changes.items()]


def requests_for(stage, pulls, chance):
    """Half of the repeats keep the delivery's id, and half get a new one."""
    events = [(f"id-{n}", pull_event(stage.repo.path, pull.number)) for n, pull in enumerate(pulls)]
    repeats = [chance.choice(events) for _ in range(DELIVERIES - PULLS)]
    events += [(name if n % 2 else None, payload) for n, (name, payload) in enumerate(repeats)]
    chance.shuffle(events)
    return [signed("pull_request", payload, delivery=name) for name, payload in events]


def send_until_acknowledged(deployment, requests):
    def is_taken(request):
        with suppress(httpx2.TransportError):
            return deployment.http.post("/webhooks/main", **request).status_code == 202

    for request in requests:
        eventually(lambda request=request: is_taken(request), "an acknowledgement")
        time.sleep(0.3)


@pytest.mark.timeout(300 + 10 * DELIVERIES)
def test_each_delivery_is_reviewed_and_published_once(deployment, database_env, model, request):
    stage = request.getfixturevalue(f"{FORGE}_stage")
    chance, pulls = random.Random(5), open_pulls(stage)
    model.answer, model.latency = finds(claim()), lambda request, reply: 0.4
    with bot("webhook") as receiver:
        deployment.env |= stage.env | model.env | receiver.env | database_env
        channels = {"hook": {"kind": "webhook", "url_env": "HOOK", "secret_env": "SIGNING"}}
        outputs = {"channels": channels, "routes": {"default": {"summary": ["forge", "hook"]}}}
        trigger, queue = (
            forge_trigger(FORGE, stage.repo.server),
            {"concurrency": SLOTS, "takeover_seconds": 6},
        )
        deployment.configure(trigger, outputs=outputs, queue=queue)
        if database_env:
            deployment.config.rename(deployment.directory / "worker.yml")
            deployment.configure(trigger, outputs=outputs, queue=queue | {"concurrency": 0})
        cluster = Cluster(deployment, ["first", "second", "lost"] if database_env else [])
        sender = threading.Thread(
            target=send_until_acknowledged, args=(deployment, requests_for(stage, pulls, chance))
        )
        sender.start()
        kill_at_random(deployment, cluster, model, chance)
        sender.join()
        deployment.settle(120 + 3 * DELIVERIES)

    rows, results = deployment.deliveries(), deployment.service.store.recent(10 * DELIVERIES)
    done = [row for row in rows if row.state != "duplicate"]
    assert [row.state for row in done] == ["done"] * PULLS, deployment.log
    assert sorted(row.run_id for row in done) == sorted(result.id for result in results)
    assert sorted(result.target for result in results) == sorted(stage.url(pull) for pull in pulls)
    assert {(result.status, len(result.deliveries)) for result in results} == {("complete", 2)}
    for pull in pulls:
        [summary] = stage.comments(pull)
        assert "Division by zero" in summary.body and "forgehand:working" not in summary.body
        assert (len(stage.reviews(pull)), len(stage.inline_comments(pull))) == (1, 1), stage.url(pull)
    assert len({message["id"] for message in receiver.accepted}) == PULLS
    taken_over = sum(row.attempts - 1 for row in done)
    assert taken_over, "no kill met a run"
    # Only a call that a kill cut off is made again, and only a post whose answer it cut off.
    assert len({diff_of(request) for request in model.requests}) == PULLS
    assert len(model.requests) + len(receiver.accepted) <= 2 * PULLS + taken_over
    print(
        f"\n{len(rows)} deliveries stored, {PULLS} runs, kills {dict(cluster.kills)}, {taken_over} takeovers, "
        f"{len(model.requests)} model calls, {len(receiver.accepted)} posts to the webhook"
    )


def kill_at_random(deployment, cluster, model, chance):
    """Each kill waits for some progress, so that it meets runs under way on a machine of any speed."""
    has_workers = "lost" in cluster.processes
    victims = ["server", "first", "second"] if has_workers else ["server", "child"]
    moments = sorted(chance.sample(range(1, PULLS - 1), max(3, PULLS // 8)))
    for number, calls in enumerate(moments):
        eventually(lambda calls=calls: len(model.requests) >= calls, f"{calls} model calls", 180)
        time.sleep(chance.uniform(0, 1))
        if has_workers and number == len(moments) // 2:
            kill_for_good(deployment, cluster)
        cluster.kill(victims[number % len(victims)])


def kill_for_good(deployment, cluster):
    def is_busy_or_too_late():
        names = {lock.name for lock in (deployment.directory / "lost/workers").glob("*")}
        rows = deployment.deliveries(deliveries.c.state.in_(UNFINISHED))
        return not rows or any(row.worker in names for row in rows)

    eventually(is_busy_or_too_late, "the worker to take a run")
    cluster.kill("lost")
