"""A server's configuration, its processes, and the requests that a forge would send it."""

import hmac
import json
import os
import socket
import subprocess
import uuid
from functools import cached_property
from pathlib import Path

import httpx2
import pytest
from sqlalchemy import select

from forgehand.runs.tables import UNFINISHED, deliveries
from forgehand.server.service import Service
from tests.support.cli import COMMAND
from tests.support.gitea_server import eventually
from tests.support.reviews import MODEL

SECRET, API_KEY = "a-webhook-secret-for-tests", "a-trigger-key-for-tests"


def forge_trigger(kind="gitea", server="http://127.0.0.1:9", **changes):
    account = {"base_url": server, "token_env": f"{kind.upper()}_TOKEN"}
    return {"name": "main", "kind": kind, **account, "webhook_secret_env": "WEBHOOK_SECRET"} | changes


def pull_event(repository, number, action="opened", by="owner", **more):
    """In the words that GitHub and Gitea share."""
    sent = {"repository": {"full_name": repository}, "sender": {"login": by}}
    return {"action": action, "pull_request": {"number": number}, **sent, **more}


def comment_event(repository, number, text, comment_id=1, by="owner"):
    comment = {"id": int(comment_id), "body": text}
    sent = {"repository": {"full_name": repository}, "sender": {"login": by}}
    return {"action": "created", "issue": {"number": number, "pull_request": {}}, "comment": comment, **sent}


def push_event(repository, branch, before, after, by="owner"):
    sent = {"repository": {"full_name": repository}, "sender": {"login": by}}
    return {"ref": f"refs/heads/{branch}", "before": before or "0" * 40, "after": after or "0" * 40, **sent}


def signed(event, payload, *, delivery=None, secret=SECRET):
    """The arguments of a POST. Gitea sends GitHub's headers too."""
    body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    signature = f"sha256={hmac.digest(secret.encode(), body, 'sha256').hex()}"
    headers = {"X-GitHub-Event": event, "X-GitHub-Delivery": delivery or str(uuid.uuid4())}
    return {"content": body, "headers": headers | {"X-Hub-Signature-256": signature}}


def keyed(payload, key=API_KEY, **headers):
    return {"json": payload, "headers": {"Authorization": f"Bearer {key}", **headers}}


class Deployment:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.config = directory / "server.yml"
        self.env = {"PATH": os.environ["PATH"], "HOME": str(directory), "LANG": "C.UTF-8"}
        self.env |= {"FORGEHAND_HOME": str(directory / "home"), "GITEA_TOKEN": "a-gitea-token-for-tests"}
        self.env |= {"WEBHOOK_SECRET": SECRET, "TRIGGER_KEY": API_KEY}
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = httpx2.Client(base_url=self.url, trust_env=False, timeout=60)
        self._processes: list[subprocess.Popen] = []

    def configure(self, *triggers, **settings) -> None:
        self.config.write_text(
            json.dumps({"model": MODEL, "triggers": triggers or [forge_trigger()], **settings})
        )

    @cached_property
    def service(self) -> Service:
        """In the test's own process, on the same database."""
        return Service.open(self.config, self.env)

    def start(self, command, *arguments, config=None, **env) -> subprocess.Popen:
        with (self.directory / "log").open("a") as log:
            words = [COMMAND, command, "--config", config or self.config, *arguments]
            process = subprocess.Popen(words, env=self.env | env, stdout=log, stderr=log, cwd=self.directory)
        self._processes.append(process)
        return process

    def serve(self, **options) -> subprocess.Popen:
        process = self.start("serve", f"--port={self.port}", **options)
        eventually(lambda: self._answers(process), "the server to listen")
        return process

    def _answers(self, process) -> bool:
        assert process.poll() is None, self.log
        try:
            return self.http.get("/healthz").is_success
        except httpx2.TransportError:
            return False

    @property
    def log(self) -> str:
        return (self.directory / "log").read_text()

    def post(self, event, payload, name="main") -> int:
        """The delivery's number."""
        return (
            self.http.post(f"/webhooks/{name}", **signed(event, payload))
            .raise_for_status()
            .json()["delivery"]
        )

    def call(self, name, payload) -> int:
        return self.http.post(f"/triggers/{name}", **keyed(payload)).raise_for_status().json()["delivery"]

    def deliveries(self, *conditions):
        with self.service.database.reading() as connection:
            return connection.execute(select(deliveries).where(*conditions).order_by(deliveries.c.id)).all()

    def delivery(self, number):
        return self.deliveries(deliveries.c.id == number)[0]

    def ended(self, number):
        eventually(lambda: self.delivery(number).state not in UNFINISHED, f"delivery {number} to end")
        return self.delivery(number)

    def result(self, number):
        delivery = self.ended(number)
        assert delivery.run_id, (delivery.state, delivery.detail, self.log)
        return self.service.store.find(delivery.run_id)

    def settle(self, seconds=60) -> None:
        eventually(lambda: not self.deliveries(deliveries.c.state.in_(UNFINISHED)), "an empty queue", seconds)

    def close(self) -> None:
        for process in self._processes:
            process.kill()
            process.wait()
        self.http.close()
        if "service" in vars(self):
            self.service.database.engine.dispose()


@pytest.fixture
def deployment(tmp_path):
    (tmp_path / "server").mkdir()
    deployment = Deployment(tmp_path / "server")
    yield deployment
    deployment.close()
