"""A throw-away Gitea on loopback: `with running() as server`. Needs no pytest."""

import ctypes
import os
import pwd
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx2

from tests.support.programs import program

PASSWORD = "throw-away-password"
USER_AGENT = "stage"
SETTINGS = """
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = {url}/
LOCAL_ROOT_URL = {url}/
USE_SUB_URL_PATH = {has_sub_path}
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1$32
[log]
LEVEL = Warn
logger.access.MODE = requests
ACCESS_LOG_TEMPLATE = {{{{.Ctx.Req.Method}}}} {{{{.Ctx.Req.RequestURI}}}} {{{{.Ctx.Req.UserAgent}}}}
[log.requests]
MODE = file
LEVEL = Info
FLAGS = none
FILE_NAME = requests.log
[queue]
TYPE = channel
[indexer]
ISSUE_INDEXER_TYPE = db
[service]
DISABLE_REGISTRATION = true
[repository]
DISABLE_MIGRATIONS = true
[webhook]
ALLOWED_HOST_LIST = loopback
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[openid]
ENABLE_OPENID_SIGNIN = false
[mirror]
ENABLED = false
[cron.update_checker]
ENABLED = false
"""


def eventually(probe: Callable[[], Any], what: str, seconds: float = 60) -> Any:
    """Gitea digests pushes in the background."""
    deadline = time.monotonic() + seconds
    while not (found := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Gave up waiting for {what}")
        time.sleep(0.03)
    return found


@dataclass(frozen=True)
class GiteaServer:
    """`owner` is the site's admin; `bot` and `stranger` are plain users."""

    url: str
    home: Path
    http: httpx2.Client
    tokens: dict[str, str]

    def request(self, user: str, method: str, path: str, body: Any = None) -> httpx2.Response:
        headers = {"Authorization": f"token {self.tokens[user]}"}
        return self.http.request(method, f"{self.url}/api/v1{path}", json=body, headers=headers)

    def api(self, user: str, method: str, path: str, body: Any = None) -> Any:
        response = self.request(user, method, path, body)
        assert response.is_success, f"{method} {path}: {response.status_code} {response.text}"
        return response.json() if response.content else None

    def add_user(self, name: str) -> str:
        user = {"username": name, "email": f"{name}@example.test", "password": PASSWORD}
        self.api("owner", "POST", "/admin/users", user | {"must_change_password": False})
        self.tokens[name] = self.new_token(name, "all")
        return name

    def new_token(self, user: str, *scopes: str) -> str:
        wanted = {"name": uuid.uuid4().hex, "scopes": scopes}
        response = self.http.post(
            f"{self.url}/api/v1/users/{user}/tokens", json=wanted, auth=(user, PASSWORD)
        )
        return response.raise_for_status().json()["sha1"]

    def submit_form(self, user: str, path: str, form: dict[str, Any]) -> None:
        """For what only the web pages can do."""
        with _client() as browser:
            browser.post(f"{self.url}/user/login", data={"user_name": user, "password": PASSWORD})
            csrf = re.search(r"csrfToken: '([^']+)'", browser.get(f"{self.url}/user/settings").text)[1]
            response = browser.post(self.url + path, data=form | {"_csrf": csrf})
        assert response.status_code == 200, f"{path}: {response.status_code} {response.text}"

    def requests(self) -> list[str]:
        """Every API request so far, as `METHOD path`, except those of this object."""
        # The log is written in the background, so wait until it holds one last request.
        last = f"/version?{uuid.uuid4().hex}"
        self.api("owner", "GET", last)
        log = self.home / "log" / "requests.log"
        eventually(lambda: last in log.read_text(), "the request log")
        found = re.findall(r"^(\w+) \S*?/api/v1(\S+) (.*)$", log.read_text(), re.MULTILINE)
        return [f"{method} {path}" for method, path, agent in found if agent != USER_AGENT]


@contextmanager
def running(sub_path: str = "") -> Iterator[GiteaServer]:
    """`sub_path`, such as `/git`, serves it under a prefix."""
    with tempfile.TemporaryDirectory(prefix="gitea-", ignore_cleanup_errors=True) as name, _client() as http:
        home = Path(name)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        url = f"http://127.0.0.1:{port}{sub_path}"
        (home / "app.ini").write_text(SETTINGS.format(port=port, url=url, has_sub_path=bool(sub_path)))
        command = [program("gitea"), "--work-path", home, "--config", home / "app.ini"]
        options = _unprivileged(home)
        with (home / "gitea.log").open("w") as log:
            web = {"stdout": log, "stderr": log, "process_group": 0, "preexec_fn": die_with_parent}
            process = subprocess.Popen([*command, "web"], **web, **options)
        try:
            server = GiteaServer(url, home, http, {})
            eventually(lambda: _is_up(server, process), "Gitea to start")
            create = (
                f"admin user create --admin --username owner --email owner@example.test --password {PASSWORD}"
            )
            subprocess.run([*command, *create.split()], check=True, stdout=subprocess.DEVNULL, **options)
            server.tokens["owner"] = server.new_token("owner", "all")
            server.add_user("bot")
            server.add_user("stranger")
            yield server
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def _client() -> httpx2.Client:
    return httpx2.Client(headers={"User-Agent": USER_AGENT}, trust_env=False, timeout=60)


def _unprivileged(home: Path) -> dict[str, Any]:
    """Gitea refuses to run as root."""
    user = pwd.getpwuid(os.getuid()) if os.getuid() else pwd.getpwnam("nobody")
    path = f"{program('gitea').parent}{os.pathsep}{os.defpath}"
    options = {"cwd": home, "env": {"PATH": path, "HOME": str(home), "USER": user.pw_name}}
    if os.getuid() == 0:
        for owned in (home, home / "app.ini"):
            os.chown(owned, user.pw_uid, user.pw_gid)
        options |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
    return options | {"stdin": subprocess.DEVNULL}


def die_with_parent() -> None:
    """So that a killed test run leaves no server behind."""
    if sys.platform == "linux":
        set_parent_death_signal = 1
        ctypes.CDLL(None).prctl(set_parent_death_signal, signal.SIGKILL)


def _is_up(server: GiteaServer, process: subprocess.Popen) -> bool:
    assert process.poll() is None, f"Gitea ended: {(server.home / 'gitea.log').read_text()}"
    try:
        return server.http.get(f"{server.url}/api/v1/version").is_success
    except httpx2.TransportError:
        return False
