"""A server whose store holds made-up runs, for the dashboard's tests and benchmark."""

import json
import random
import time
from datetime import UTC, datetime

from starlette.testclient import TestClient

from forgehand.failures import ForgehandError
from forgehand.result import SEVERITIES, Failure, Result, Usage
from forgehand.runs import tables
from forgehand.runs.store import Store, columns_of
from forgehand.server.app import create_app
from forgehand.server.service import Service

PASSWORD = "correct horse battery"
FORGE = "https://forge.example"
CONFIG = f"""
admin: {{password_env: ADMIN_PASSWORD}}
triggers:
  - {{name: main, kind: gitea, base_url: "{FORGE}", token_env: GITEA_TOKEN, webhook_secret_env: HOOK_SECRET}}
  - {{name: nightly, kind: manual, forge: gitea, base_url: "{FORGE}", token_env: GITEA_TOKEN, api_key_env: API_KEY}}
queue: {{daily_cost_usd: 25}}
workspaces:
  payments: {{repositories: acme/billing, concurrency: 1, daily_cost_usd: 5}}
"""
ENV = {
    "ADMIN_PASSWORD": PASSWORD,
    "GITEA_TOKEN": "forge-token",
    "HOOK_SECRET": "hook-secret",
    "API_KEY": "trigger-key",
}
REPOSITORIES = ("acme/shop", "acme/billing", "acme/mobile-app", "platform/deploy-tools", "platform/search")
_MODELS = ("anthropic/claude-sonnet-4-5", "anthropic/claude-haiku-4-5", "openai/gpt-4.1")
_FAILURES = ("rate_limited", "rate_limited", "rate_limited", "timeout", "timeout", "daily_cost_limit")

FINDING = {
    "path": "shop/checkout/refunds.py",
    "line": 43,
    "end_line": 44,
    "severity": "major",
    "category": "bug",
    "confidence": 0.9,
    "source": "model",
    "title": "A second refund can exceed what was paid",
    "body": "The check compares `amount` with the order's total and ignores earlier refunds. "
    "Two refunds of **60** on an order of 100 both pass.",
    "suggestion": '    if amount > order.total - order.refunded:\n        raise RefundError("More than is left")\n',
    "excerpt": {
        "first_line": 41,
        "text": 'def refund(order: Order, amount: Decimal) -> Refund:\n    """Give back part of a payment."""\n'
        '    if amount > order.total:\n        raise RefundError("More than was paid")\n'
        "    order.refunded += amount\n    return gateway.refund(order.payment_id, amount, retries=3)\n",
    },
}


def open_service(folder, config=CONFIG, **env):
    (folder / "server.yml").write_text(config)
    return Service.open(folder / "server.yml", {"FORGEHAND_HOME": str(folder / "home"), **ENV, **env})


def visitor(app, address="203.0.113.1", base_url="http://dashboard.test"):
    """A client that calls the app in this process."""
    return TestClient(app, base_url, follow_redirects=False, client=(address, 50000))


def script(service):
    """A client of the API that has signed in."""
    client = visitor(create_app(service), base_url="http://dashboard.test/dashboard/api")
    login = client.post("/login", json={"username": "admin", "password": PASSWORD})
    client.headers["Authorization"] = f"Bearer {login.json()['token']}"
    return client


def result(run_id, *, ago=0, **fields):
    started = datetime.fromtimestamp(time.time() - ago, UTC)
    usual = {
        "mode": "review",
        "status": "complete",
        "target": f"{FORGE}/acme/shop/pulls/12",
        "model": _MODELS[0],
    }
    return Result(id=run_id, started_at=started, **(usual | fields))


def failure(category, message="It went wrong.", details=""):
    return Failure.of(ForgehandError(category, message, details=details), "docs")


def save(service, run, transcript=(), *, running=False, repository="acme/shop"):
    Store(service.database, _labels(repository)).save(run, transcript, running=running)


def insert(service, table, **values):
    with service.database.writing() as connection:
        return connection.execute(table.insert().values(values)).inserted_primary_key[0]


def deliver(service, state, number=12, repository="acme/shop", **values):
    return insert(service, tables.deliveries, **_delivery(state, number, repository) | values)


def add_worker(service, name="6f1c0a52d9e84b37", slots=8, silent_for=0):
    now = time.time()
    insert(
        service,
        tables.workers,
        id=name,
        host="runner-1",
        slots=slots,
        started_at=now,
        seen_at=now - silent_for,
    )


def add_history(service, count, days, repositories=REPOSITORIES):
    """Runs and their deliveries, more of them on weekdays. Only the newest have a document."""
    chance, now = random.Random(0), time.time()
    ages = [chance.uniform(3600, days * 86400) for _ in range(count * 3)]
    ages = [age for age in ages if time.gmtime(now - age).tm_wday < 5 or chance.random() < 0.2][:count]
    runs, deliveries, documents = [], [], []
    for number, age in enumerate(sorted(ages, reverse=True), 1):
        repository = chance.choice(repositories[: chance.randint(1, len(repositories))])
        delivery = _delivery("done", number, repository)
        run = result(f"past-{number:06}", ago=age, target=delivery["target"], **_outcome(chance))
        runs.append({**columns_of(run), **_labels(repository), "running": False})
        deliveries.append(delivery | {"received_at": now - age, "run_id": run.id})
        if number > count - 100:
            documents.append({"run_id": run.id, "document": run.model_dump_json()})
    with service.database.writing() as connection:
        for table, rows in (
            (tables.runs, runs),
            (tables.deliveries, deliveries),
            (tables.results, documents),
        ):
            connection.execute(table.insert(), rows)


def add_scenes(service):
    """The runs `review`, `failed`, `round` and `running`, and a delivery in each state."""
    now, worker = time.time(), "6f1c0a52d9e84b37"
    add_worker(service, worker)
    add_worker(service, "c47be9013a6d42f8", silent_for=300)
    for workspace, dollars in (("default", 3.42), ("payments", 4.71)):
        insert(
            service,
            tables.spending,
            day=time.strftime("%Y-%m-%d", time.gmtime()),
            workspace=workspace,
            dollars=dollars,
        )
    save(service, _review(), _transcript())
    stages = [(now - 900, "Fetching the change"), (now - 897, "Reviewing 3 files"), (now - 861, "Posting")]
    times = {"received_at": now - 902, "started_at": now - 900, "finished_at": now - 858}
    reviewed = deliver(service, "done", run_id="review", stages=json.dumps(stages), **times)
    limited = failure("rate_limited", "The provider refused 6 calls.", details="HTTP 429: Too Many Requests")
    target = f"{FORGE}/acme/shop/pulls/13"
    save(service, result("failed", ago=700, status="failed", failure=limited, seconds=95, target=target))
    deliver(service, "failed", 13, run_id="failed", reason="rate_limited", detail=limited.message)
    save(service, _round())
    deliver(service, "done", run_id="round", event="issue_comment: commented")
    going = result(
        "running", ago=20, status="failed", failure=failure("crashed"), target=f"{FORGE}/acme/billing/pulls/7"
    )
    save(service, going, running=True, repository="acme/billing")
    deliver(service, "running", 7, "acme/billing", run_id="running", worker=worker, started_at=now - 20)
    deliver(service, "queued", 8, "acme/billing")
    deliver(service, "skipped", 14, reason="draft", detail="The pull request is a draft.", work=None)
    deliver(service, "duplicate", same_as=reviewed, detail=f"It repeats delivery {reviewed}.", work=None)
    refusal = {"reason": "bad_signature", "detail": "The signature is wrong.", "external_id": "5d2c-77a1"}
    deliver(service, "refused", **refusal, **dict.fromkeys(("target", "actor", "work", "workspace")))


def _labels(repository):
    workspace = "payments" if repository == "acme/billing" else "default"
    return {"workspace": workspace, "trigger": "main", "repository": repository}


def _delivery(state, number, repository):
    target = f"{FORGE}/{repository}/pulls/{number}"
    fields = {"event": "pull_request: opened", "actor": "developer", "work": '{"private": "payload"}'}
    return {
        **_labels(repository),
        **fields,
        "received_at": time.time(),
        "state": state,
        "target": target,
        "lane": target,
    }


def _outcome(chance):
    tokens, luck = chance.randint(4_000, 90_000), chance.random()
    if luck < 0.1:
        return {"status": "skipped", "skip_reason": "no_reviewable_code", "model": None, "seconds": 0.6}
    usage = Usage(
        model_calls=tokens // 9_000 + 1,
        input_tokens=tokens,
        output_tokens=tokens // 20,
        cost_usd=tokens * 3e-6,
    )
    spent = {
        "usage": usage,
        "model": chance.choice(_MODELS),
        "seconds": round(chance.lognormvariate(3.5, 0.5), 3),
    }
    if luck < 0.15:
        return {**spent, "status": "failed", "failure": failure(chance.choice(_FAILURES))}
    levels = chance.choices(SEVERITIES, (1, 4, 7, 4), k=chance.choice((0, 0, 1, 2, 3)))
    verdict = "request_changes" if set(levels) - {"nit"} else "comment" if levels else "approve"
    return {**spent, "verdict": verdict, "findings": [FINDING | {"severity": level} for level in levels]}


def _review():
    nit = {
        "severity": "nit",
        "title": "The limit's name hides its unit",
        "body": "`TIMEOUT` is in milliseconds.",
    }
    nit |= {"path": "web/refund.ts", "line": 3, "end_line": 3, "category": "style", "suggestion": None}
    nit["excerpt"] = {"first_line": 1, "text": 'import { post } from "./api";\n\nconst TIMEOUT = 5000;\n'}
    return result(
        "review",
        ago=900,
        seconds=42,
        verdict="request_changes",
        revision="9b1f4c7e20d35a68",
        url=f"{FORGE}/acme/shop/pulls/12#issuecomment-88",
        summary="Adds partial refunds to the checkout, with a form that calls `POST /refunds`.",
        findings=[FINDING, FINDING | nit],
        coverage=[
            {"path": "shop/checkout/refunds.py", "status": "reviewed"},
            {"path": "web/refund.ts", "status": "cached"},
            {"path": "web/package-lock.json", "status": "skipped", "reason": "lock file"},
        ],
        usage=Usage(
            model_calls=4,
            input_tokens=38_400,
            cached_input_tokens=21_000,
            output_tokens=1_900,
            cost_usd=0.087,
        ),
        deliveries=[
            {"channel": "forge", "status": "sent", "url": f"{FORGE}/acme/shop/pulls/12#issuecomment-88"},
            {
                "channel": "team-chat",
                "status": "failed",
                "detail": "Slack answered 404.",
                "category": "channel_refused",
            },
        ],
    )


def _transcript():
    usage = {"input_tokens": 9_600, "output_tokens": 475, "cost_usd": 0.0218}
    steps = [
        {"kind": "prompt", "prompt": "Review this change.\n" + "+ a line of the diff\n" * 200},
        {"kind": "reply", "model": _MODELS[0], "text": "", "usage": usage},
        {"kind": "tool_call", "tool": "read_file", "arguments": '{"path":"shop/orders.py"}'},
        {"kind": "tool_result", "tool": "read_file", "text": "class Order:\n    refunded: Decimal"},
        {"kind": "reply", "model": _MODELS[0], "text": "One fault.", "usage": usage},
    ]
    return [
        {"conversation": name, "seconds": start + pace * n, **step}
        for name, start, pace in (("shard 1", 3, 6), ("verify 1", 28, 2.5))
        for n, step in enumerate(steps)
    ]


def _round():
    outcome = {"id": "1", "location": "shop/checkout/refunds.py:43", "url": f"{FORGE}/acme/shop/pulls/12"}
    work = {
        "files": ["shop/checkout/refunds.py", "tests/test_refunds.py"],
        "branch": "partial-refunds",
        "commit": "4e8a1d90c7b2f355",
        "checks": [
            {"command": "ruff check", "exit_code": 0},
            {"command": "pytest -q", "exit_code": 1, "output": "FAILED tests/test_refunds.py::test_twice"},
        ],
        "outcomes": [
            {**outcome, "outcome": "fixed", "reply": "It now counts `order.refunded`.", "resolved": True}
        ],
        "output": {"risk": "low"},
        "patch": "--- a/NOTES\n+++ b/NOTES\n@@ -1 +1 @@\n-caf\xe9\n+tea\n",
        "patch_encoding": "latin-1",
    }
    return result(
        "round", ago=400, mode="round", seconds=188, work=work, notes=["One file was left uncommitted."]
    )
