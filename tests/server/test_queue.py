"""Folding, order, limits, the daily cap and retention, on both databases."""

import asyncio
import fcntl
import itertools
import os
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import select, update

from forgehand.config.server import Retention
from forgehand.failures import ForgehandError
from forgehand.runs.tables import deliveries, spending
from forgehand.server import queue
from forgehand.server.attempt import store_for
from forgehand.server.ledger import Ledger
from forgehand.server.presence import Presence
from forgehand.server.queue import Ending
from forgehand.server.retention import sweep
from forgehand.server.service import Service
from tests.support.channels import result
from tests.support.server import comment_event, pull_event

NONCES = itertools.count()


@pytest.fixture(autouse=True)
def database(deployment, database_env):
    deployment.env |= database_env
    workspaces = {"small": {"repositories": "small/*", "daily_cost_usd": 1}}
    deployment.configure(workspaces=workspaces, queue={"daily_cost_usd": 3})
    return deployment.service.database


async def send(server, action="opened", repository="a/b", number=1, by="owner"):
    if action == "comment":
        return await server.post(
            "issue_comment", comment_event(repository, number, "/forgehand", next(NONCES))
        )
    return await server.post("pull_request", pull_event(repository, number, action, by, nonce=next(NONCES)))


@pytest.mark.parametrize(
    ("burst", "left"),
    [
        ("opened synchronized synchronized", [1]),
        ("synchronized synchronized opened", [3]),
        ("synchronized edited synchronized", [1, 2]),
        ("opened comment synchronized comment", [1, 2, 4]),
    ],
)
async def test_a_burst_folds_without_losing_the_opening_or_a_command(server, deployment, burst, left):
    for action in burst.split():
        await send(server, action)
    rows = deployment.deliveries()
    assert [row.id for row in rows if row.state == "queued"] == left
    assert all(row.state == "folded" and row.same_as for row in rows if row.id not in left)


async def test_nothing_folds_into_a_strangers_event_or_one_that_has_begun(server):
    await send(server, by="stranger")
    assert (await send(server, "reopened"))["state"] == "queued"
    await send(server, number=2)
    server.claim()
    assert (await send(server, "synchronized", number=2))["state"] == "queued"


async def test_a_pull_request_or_a_branch_has_one_run_at_a_time(server, database):
    for number in (1, 1, 2):
        await send(server, "comment", number=number)
    first, other = server.claim()
    assert (first.id, other.id, server.claim()) == (1, 3, [])
    assert [queue.take_branch(database, claim, "topic") for claim in (first, other, first)] == [
        True,
        False,
        True,
    ]
    queue.finish(database, first, Ending("done"))
    assert queue.take_branch(database, other, "topic")
    assert [claim.id for claim in server.claim()] == [2]


async def test_repositories_take_turns(server, database):
    for repository, count in (("a/busy", 5), ("a/quiet", 2), ("a/rare", 1)):
        for number in range(1, count + 1):
            await send(server, repository=repository, number=number)
    order = []
    while claims := server.claim(1):
        order.append(claims[0].repository[2:])
        queue.finish(database, claims[0], Ending("done"))
    assert order == ["busy", "quiet", "rare", "busy", "quiet", "busy", "busy", "busy"]


async def test_rival_workers_claim_each_delivery_once_and_keep_a_workspaces_limit(server, deployment):
    for number, repository in itertools.product(range(1, 9), ("a/b", "small/c")):
        await send(server, repository=repository, number=number)
    rivals = [Service.open(deployment.config, deployment.env).database for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        claims = [
            c for some in pool.map(lambda one: queue.claim(one, "w", 4, {"small": 2}), rivals) for c in some
        ]
    assert sorted(claim.workspace for claim in claims) == ["default"] * 8 + ["small"] * 2
    assert len({claim.id for claim in claims}) == 10


async def test_a_delivery_that_is_queued_again_keeps_its_run_and_its_old_claim_is_void(
    server, deployment, database
):
    await send(server)
    [old] = server.claim()
    queue.finish(database, old, Ending("queued"))
    [new] = server.claim()
    assert (new.run_id, new.attempts) == (old.run_id, 2)
    assert queue.adopt(database, old.id, old.started_at, "late") is None
    queue.finish(database, old, Ending("failed"))
    assert queue.adopt(database, new.id, new.started_at, "heir").attempts == 3
    queue.finish(database, new, Ending("queued", wait=60))
    assert (server.claim(), deployment.delivery(1).state) == ([], "queued")


async def test_cancelling_and_retrying(server, deployment):
    service = deployment.service
    await send(server)
    with pytest.raises(ForgehandError, match="queued"):
        service.retry(1)
    service.cancel(1)
    assert (deployment.delivery(1).state, server.claim()) == ("cancelled", [])
    assert service.retry(1) == service.retry(1) == 2
    [claim] = server.claim()
    service.cancel(claim.run_id)
    assert queue.cancelled(service.database, "worker") == [2]
    for wrong in (1, "no-such-run"):
        with pytest.raises(ForgehandError):
            service.cancel(wrong)


async def test_parallel_workers_cannot_pass_a_daily_cap(deployment, database):
    services = [Service.open(deployment.config, deployment.env) for _ in range(3)]
    ledgers = [Ledger(service.database, "worker", lambda: deployment.service.setup) for service in services]

    async def spend(ledger, workspace):
        with pytest.raises(ForgehandError, match=r"daily_cost_usd") as caught:
            while True:
                await ledger.hold(name := str(next(NONCES)), workspace, 0.5)
                ledger.settle(name, 0.25)
        return caught.value.message

    def spent():
        with database.reading() as connection:
            return dict(connection.execute(select(spending.c.workspace, spending.c.dollars)).all())

    assert all(
        "workspaces.small" in said for said in await asyncio.gather(*(spend(x, "small") for x in ledgers))
    )
    assert all("queue." in said for said in await asyncio.gather(*(spend(x, "default") for x in ledgers)))
    assert spent() == {"small": 0.75, "default": 2.0}


async def test_a_silent_worker_is_given_up_and_its_calls_count_in_full(deployment, database, tmp_path):
    watcher, silent, alive = (Presence(database, tmp_path / name, 1) for name in "abc")
    await Ledger(database, silent.id, lambda: deployment.service.setup).hold("call", "small", 0.9)
    assert watcher.give_up_on_silent(0) == []
    assert alive.beat(1)
    assert watcher.give_up_on_silent(0) == [silent.id]
    assert not silent.beat(1)
    watcher.bury(silent.id)
    with pytest.raises(ForgehandError, match=r"spent \$0.90"):
        await Ledger(database, alive.id, lambda: deployment.service.setup).hold("next", "small", 0.2)


async def test_retention_deletes_only_what_is_old_finished_and_the_servers(
    server, deployment, database, tmp_path
):
    service, long_ago = deployment.service, datetime.now(UTC) - timedelta(days=100)
    for number in (1, 2, 3):
        await send(server, number=number)
    old, unfinished, recent = server.claim()
    for claim, started_at in ((old, long_ago), (unfinished, long_ago), (recent, datetime.now(UTC))):
        store_for(service, claim).save(run := result(id=claim.run_id, started_at=started_at), [{"a": 1}])
        if claim != unfinished:
            queue.finish(database, claim, Ending("done"), run)
    service.store.save(result(id="from-the-command-line", started_at=long_ago))
    await server.post("ping", {})
    with database.writing() as connection:
        connection.execute(update(deliveries).values(received_at=long_ago.timestamp()))
    await server.post("ping", {})
    for name, days in (("unused", 20), ("locked", 20), ("used", 2)):
        (lock := tmp_path / f"mirrors/{name}.git/in-use").parent.mkdir(parents=True)
        lock.touch()
        os.utime(lock, (0, time.time() - days * 86400))
    with (tmp_path / "mirrors/locked.git/in-use").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        await asyncio.to_thread(sweep, database, tmp_path / "mirrors", Retention())
    assert [row.id for row in deployment.deliveries()] == [2, 3, 5]
    assert {run.id for run in service.store.recent(9)} == {
        unfinished.run_id,
        recent.run_id,
        "from-the-command-line",
    }
    assert service.store.transcript(old.run_id) == []
    assert sorted(path.name for path in (tmp_path / "mirrors").iterdir()) == ["locked.git", "used.git"]
