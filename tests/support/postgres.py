"""A throw-away PostgreSQL on loopback: `with running() as server`."""

import os
import pwd
import signal
import socket
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest

from tests.support.gitea_server import die_with_parent, eventually
from tests.support.programs import program

PASSWORD = "throw-away-database-password"


class Postgres:
    def __init__(self, home: Path) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self._home = home
        self._options = {"cwd": home, "env": {"PATH": os.defpath}, "stdin": subprocess.DEVNULL}
        (home / "password").write_text(PASSWORD)
        if os.getuid() == 0:  # It refuses to run as root.
            user = pwd.getpwnam("nobody")
            os.chown(home, user.pw_uid, user.pw_gid)
            self._options |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
        create = "-D data -U forgehand --pwfile=password --auth=scram-sha-256 --no-sync --encoding=UTF8 --no-locale"
        command = [program("initdb", "postgresql"), *create.split()]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **self._options)

    def start(self) -> None:
        command = [program("postgres", "postgresql"), *f"-D data -h 127.0.0.1 -p {self.port} -k".split(), ""]
        with (self._home / "log").open("a") as log:
            output = {"stdout": log, "stderr": log, "preexec_fn": die_with_parent}
            self._process = subprocess.Popen(command, **output, **self._options)
        eventually(self._is_up, "PostgreSQL to start")

    def stop(self) -> None:
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    def new_database(self) -> str:
        """Its URL."""
        name = f"test_{uuid.uuid4().hex[:12]}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def _url(self, name: str) -> str:
        return f"postgresql://forgehand:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def _is_up(self) -> bool:
        assert self._process.poll() is None, (self._home / "log").read_text()
        try:
            psycopg.connect(self._url("postgres")).close()
        except psycopg.OperationalError:
            return False
        return True


@contextmanager
def running():
    with tempfile.TemporaryDirectory(prefix="postgres-") as name:
        server = Postgres(Path(name))
        server.start()
        try:
            yield server
        finally:
            server.stop()


@pytest.fixture(scope="session")
def postgres():
    with running() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database_env(request):
    """The variables that choose each kind of database, which is empty."""
    if request.param == "sqlite":
        return {}
    return {"FORGEHAND_DATABASE_URL": request.getfixturevalue("postgres").new_database()}
