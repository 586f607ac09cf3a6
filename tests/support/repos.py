"""Real git repositories for tests, untouched by the machine's git configuration."""

import os
import subprocess
from pathlib import Path

import pytest

ISOLATED = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in {"NAME": "Test", "EMAIL": "test@example.com"}.items()
}


class Repo:
    """The repository at `path`. If there is none, one is made on `main`, with these options of `git init`."""

    def __init__(self, path, *options):
        self.path = Path(path)
        if not (self.path / ".git").exists():
            self.path.mkdir(parents=True, exist_ok=True)
            self.git("init", "--initial-branch=main", "--template=", *options)

    def run(self, *args, check=True):
        """Git's output, byte for byte."""
        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        env |= ISOLATED | IDENTITY | {"XDG_CONFIG_HOME": os.devnull}
        done = subprocess.run(["git", *args], cwd=self.path, env=env, capture_output=True, check=False)
        assert not (check and done.returncode), done.stderr.decode(errors="replace")
        return done.stdout

    def git(self, *args, check=True):
        """Git's output as text, without its last line end."""
        return self.run(*args, check=check).decode(errors="replace").removesuffix("\n")

    def write(self, files):
        """Write text or bytes to each path; None deletes it."""
        for name, content in files.items():
            path = self.path / name
            if content is None:
                path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content.encode() if isinstance(content, str) else content)

    def commit(self, message, files=None):
        self.write(files or {})
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")

    def branch(self, name):
        """Start a branch here and switch to it."""
        self.git("switch", "--create", name)

    def clone(self, path, *options):
        self.git("clone", "--template=", *options, self.path.as_uri(), str(path))
        return Repo(path)


@pytest.fixture
def repo(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    for name, value in ISOLATED.items():
        monkeypatch.setenv(name, value)
    return Repo(tmp_path / "repo")
