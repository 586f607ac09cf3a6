import base64
import io
import json
import os
import shlex
import shutil
import subprocess
import sys
import tarfile
import tempfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from forgehand.config.sandbox import Sandbox
from forgehand.sandbox import open_sandbox
from tests.support.programs import program

# Set to docker or podman, this runs the conformance suite on that engine in place of the stand-in.
REAL_ENGINE = os.environ.get("FORGEHAND_TEST_ENGINE")


class Host:
    """A home, a repository and an environment for a sandbox to confine."""

    def __init__(self, root):
        self.root, self.kind = root, "bubblewrap"
        self.home, self.tree, self.programs, self.cache = (
            root / name for name in ("home", 'work, "tree" é', "programs", "cache")
        )
        for folder in (self.tree, self.programs, root / "temp"):
            folder.mkdir()
        self.home.mkdir(mode=0o700)
        self.bwrap = shutil.which("bwrap") or str(program("bwrap", "bubblewrap"))
        (self.programs / "bwrap").symlink_to(self.bwrap)
        self.env = {
            "PATH": f"{self.programs}:/usr/bin:/bin",
            "HOME": str(self.home),
            "TMPDIR": f"{root}/temp",
        }
        self.write(self.tree / "a.txt", "one\n")
        self.git("init", "-q")
        self.git("add", ".")
        self.git("commit", "-qm", "First commit")

    def write(self, path, text, mode=0o644):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(mode)
        return path

    def git(self, *arguments):
        argv = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *map(str, arguments)]
        return subprocess.check_output(argv, cwd=self.tree, env=self.env, text=True)

    def install_engine(self, name, info="{}"):
        """Put the stand-in on PATH, and return a function that lists the calls made to it."""
        state = self.write(self.root / name / "info", info).parent
        argv = [sys.executable, str(Path(__file__).with_name("engine.py")), self.bwrap, str(state)]
        self.write(self.programs / name, f'#!/bin/sh\nexec {shlex.join(argv)} "$@"\n', 0o755)
        return lambda: [json.loads(line) for line in (state / "calls").read_text().splitlines()]

    def settings(self, **keys):
        return Sandbox(**{"kind": self.kind, "network": self.kind == "runner", **keys})

    def open(self, readable=(), **keys):
        return open_sandbox(self.settings(**keys), self.env, self.tree, readable=readable, cache=self.cache)

    async def run(self, command, **keys):
        async with self.open(**keys) as box:
            return await box.run(command, seconds=60)


@pytest.fixture
def host():
    # Not tmp_path, which the runner's user cannot enter.
    with tempfile.TemporaryDirectory() as root:
        Path(root).chmod(0o755)
        yield Host(Path(root).resolve())


@pytest.fixture(params=["bubblewrap", "container"])
def confined(host, request):
    """A host for each back end that has a file system and a network of its own."""
    return _use(host, request.param)


@pytest.fixture(params=["bubblewrap", "container", "runner"])
def every(host, request):
    return _use(host, request.param)


@pytest.fixture
def runner(host):
    return _use(host, "runner")


def _use(host, backend):
    host.kind = (REAL_ENGINE or "docker") if backend == "container" else backend
    if backend == "runner" and os.geteuid():
        pytest.skip("only root can switch user")
    if backend == "container" and REAL_ENGINE:
        host.env = {**os.environ, "TMPDIR": host.env["TMPDIR"]}
    elif backend == "container":
        host.install_engine("docker")
    return host


class Registry(BaseHTTPRequestHandler):
    """An npm registry and a Python index with one package each, which both demand a token."""

    token = "registry/secret+7c41e9b05d"

    def do_GET(self):
        login = base64.b64encode(f"__token__:{self.token}".encode()).decode()
        allowed = self.headers["Authorization"] in (f"Bearer {self.token}", f"Basic {login}")
        self.server.requests.append(self.path)
        kind, body = self.answer() if allowed else ("text/plain", b"")
        self.send_response(200 if allowed else 401)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def answer(self):
        package = {"name": "@acme/greet", "version": "1.0.0"}
        if self.path.endswith(".tgz"):
            files = {"package.json": json.dumps(package), "index.js": "console.log('hello from npm')"}
            return "application/octet-stream", _tarball(files)
        if self.path.endswith(".whl"):
            return "application/octet-stream", _wheel()
        if self.path.startswith("/simple/"):
            return "text/html", b'<!DOCTYPE html><a href="/greet-1.0-py3-none-any.whl">greet</a>'
        version = {**package, "dist": {"tarball": f"{self.server.url}/npm/greet.tgz"}}
        document = {**package, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}
        return "application/json", json.dumps(document).encode()

    def log_message(self, *_):
        pass


def _tarball(files):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(f"package/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()


def _wheel():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("greet.py", "print('hello from pip')")
        archive.writestr("greet-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: greet\nVersion: 1.0\n")
        archive.writestr("greet-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr("greet-1.0.dist-info/RECORD", "")
    return buffer.getvalue()


@pytest.fixture
def registry():
    with ThreadingHTTPServer(("127.0.0.1", 0), Registry) as server:
        server.url, server.token, server.requests = (
            f"http://127.0.0.1:{server.server_port}",
            Registry.token,
            [],
        )
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
