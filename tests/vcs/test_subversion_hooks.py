import json
import os
import queue
import shutil
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

HOOKS = Path(__file__).parents[2] / "hooks"
KEY = 'k3y"$(x)\\'


@pytest.fixture
def receiver():
    """Answers only when the test ends, so a hook that waited for it would hang."""
    requests, ended = queue.Queue(), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.put((self.path, self.headers["Authorization"], self.headers["Content-Type"], body))
            ended.wait()
            self.send_response(202)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        server.requests = requests
        yield server
        ended.set()
        server.shutdown()


@pytest.fixture
def env(receiver, tmp_path):
    (tmp_path / "key").write_text(f"\ufeff{KEY}\r\n")
    spies = {
        "logger": f"cat >> {tmp_path}/log",
        "curl": f'echo "$@" >> {tmp_path}/arguments; exec {shutil.which("curl")} "$@"',
    }
    for name, script in spies.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    return {
        "PATH": f"{tmp_path}:{os.environ['PATH']}",
        "FORGEHAND_URL": f"http://127.0.0.1:{receiver.server_port}/",
        "FORGEHAND_TRIGGER": "main",
        "FORGEHAND_KEY_FILE": str(tmp_path / "key"),
    }


def request(revision):
    return "/triggers/main", f"Bearer {KEY}", "application/json", {"revision": revision}


def test_a_commit_is_announced_without_waiting(svn, env, receiver, tmp_path):
    shutil.copy(HOOKS / "post-commit", svn.repository / "hooks")
    settings = "".join(f"{name} = {value}\n" for name, value in env.items())
    (svn.repository / "conf/hooks-env").write_text(f"[default]\n{settings}")
    svn.commit({"a": "1"})
    assert receiver.requests.get(timeout=30) == request("1")
    assert "k3y" not in (tmp_path / "arguments").read_text()


def test_a_changelist_is_announced_without_waiting(env, receiver):
    done = subprocess.run(
        [HOOKS / "change-commit", "123"], env=env, capture_output=True, timeout=20, check=True
    )
    assert done.stdout + done.stderr == b""
    assert receiver.requests.get(timeout=30) == request("123")


@pytest.mark.parametrize("hook", [["post-commit", "/repository"], ["change-commit"]])
@pytest.mark.parametrize(
    ("revision", "broken", "logged"),
    [
        ('1"', {}, "not a number"),
        ("1", {"FORGEHAND_URL": ""}, "FORGEHAND_URL"),
        ("1", {"FORGEHAND_KEY_FILE": "/absent"}, "/absent"),
    ],
)
def test_a_fault_is_logged_and_never_fails_the_commit(env, tmp_path, hook, revision, broken, logged):
    (log := tmp_path / "log").touch()
    subprocess.run([HOOKS / hook[0], *hook[1:], revision], env=env | broken, check=True)
    for _ in range(1000):
        if log.read_text():
            break
        time.sleep(0.01)
    assert logged in log.read_text()
    assert not (tmp_path / "arguments").exists()
