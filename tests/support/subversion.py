"""A real Subversion repository, a working copy of it, and an svnserve that demands a password."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.programs import program

USER, PASSWORD = "builder", "c0rrect horse"


class Subversion:
    def __init__(self, directory):
        programs = Path(shutil.which("svnserve") or program("svnserve", "subversion")).parent
        self.repository, self.copy = directory / "repository", directory / "working copy@1"
        self.url = self.repository.as_uri()
        self.env = {
            "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(directory / "user"),
            "SVN_I_LOVE_CORRUPTED_WORKING_COPIES_SO_DISABLE_SLEEP_FOR_TIMESTAMPS": "yes",
        }
        self.copy.mkdir()
        self.run("svnadmin", "create", self.repository)
        self("checkout", self.url, ".")

    def run(self, *command, stdin=None):
        env = self.env | {"LC_ALL": "C.UTF-8"}
        done = subprocess.run(command, cwd=self.copy, env=env, input=stdin, capture_output=True, check=False)
        assert not done.returncode, done.stderr
        return done

    def __call__(self, *arguments):
        return self.run("svn", "--non-interactive", f"--username={USER}", *arguments).stdout.decode()

    def write(self, files):
        for path, content in files.items():
            file = self.copy / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content if isinstance(content, bytes) else content.encode())
        self("add", "--force", "--no-ignore", ".")

    def commit(self, files=None, message="Change"):
        """The new revision's number."""
        if files:
            self.write(files)
        self.run(
            "svn",
            "commit",
            f"--username={USER}",
            "--encoding=UTF-8",
            "-F",
            "/dev/stdin",
            stdin=message.encode(),
        )
        return int(self("update").split()[-1].rstrip("."))

    def load(self, files, message="Load", properties=None):
        """A first revision that no client checks, and whose names pass through no locale."""
        said, each = _properties({"svn:log": message}), _properties(properties or {})
        dump = b"SVN-fs-dump-format-version: 2\n\nRevision-number: 1\n"
        dump += b"Prop-content-length: %d\n\n%s\n" % (len(said), said)
        for folder in sorted({str(above) for path in files for above in Path(path).parents[:-1]}):
            dump += b"Node-path: %s\nNode-kind: dir\nNode-action: add\n\n" % folder.encode()
        for path, text in files.items():
            dump += b"Node-path: %s\nNode-kind: file\nNode-action: add\n" % path.encode()
            dump += b"Prop-content-length: %d\nText-content-length: %d\n\n" % (len(each), len(text.encode()))
            dump += each + text.encode() + b"\n"
        self.run("svnadmin", "load", "-q", "--bypass-prop-validation", self.repository, stdin=dump)

    @contextmanager
    def served(self, authz="[/]\n* = rw\n"):
        conf = self.repository / "conf"
        (conf / "svnserve.conf").write_text(
            "[general]\nanon-access = none\npassword-db = passwd\nauthz-db = authz\n"
        )
        (conf / "passwd").write_text(f"[users]\n{USER} = {PASSWORD}\n")
        (conf / "authz").write_text(authz)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        listen = ("--listen-host=127.0.0.1", f"--listen-port={port}")
        command = ["svnserve", "--daemon", "--foreground", *listen, f"--root={self.repository}"]
        with subprocess.Popen(command, env=self.env) as server:
            try:
                while not _listens(port):
                    assert server.poll() is None
                    time.sleep(0.02)
                yield f"svn://127.0.0.1:{port}"
            finally:
                server.terminate()


def _properties(values):
    pairs = (f"K {len(name)}\n{name}\nV {len(value.encode())}\n{value}\n" for name, value in values.items())
    return "".join([*pairs, "PROPS-END\n"]).encode()


def _listens(port):
    with socket.socket() as client:
        return not client.connect_ex(("127.0.0.1", port))


def summary(change):
    """Each file's status, its old path if that differs, and its changed lines."""
    return {
        file.path: (
            file.status + (f" from {file.old_path}" if file.old_path != file.path else ""),
            *([file.kind] if file.kind != "text" else []),
            *(line.kind + line.text for hunk in file.hunks for line in hunk.lines if line.kind != " "),
        )
        for file in change.files
    }


@pytest.fixture
def svn(tmp_path):
    return Subversion(tmp_path)
