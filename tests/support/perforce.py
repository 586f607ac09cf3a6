"""A depot for the stand-in `p4` of perforce_p4.py to serve."""

import ast
import marshal
import os
import shlex
import sys
from collections import Counter
from pathlib import Path

import pytest

from forgehand.vcs.perforce.client import Connection

CONNECTION = Connection("127.0.0.1:1666", "reviewer", "c0rrect horse")
MAIN = "//depot/main/"


def file(content=b"", action=None, type="text", source=None, rev=None):
    content = content if isinstance(content, bytes) else content.encode()
    return {"content": content, "action": action, "type": type, "source": source, "rev": rev}


class Perforce:
    def __init__(self, directory):
        self.home, self.root = directory / "p4", directory / "desk"
        self.home.mkdir()
        self.root.mkdir()
        self.env = {"PATH": f"{self.home}{os.pathsep}{os.environ['PATH']}"}
        command = [sys.executable, "-IS", str(Path(__file__).with_name("perforce_p4.py")), str(self.home)]
        self.install(f'exec {shlex.join(command)} "$@"')
        self._revisions = Counter()
        self._state = {"changelists": [], "root": str(self.root), "view": {f"{MAIN}...": ""}}
        self.set(port=CONNECTION.port, password=CONNECTION.password)
        self.set(unicode=False, strict_info=False, ignores_case=False)

    def install(self, script):
        (self.home / "p4").write_text(f"#!/bin/sh\n{script}\n")
        (self.home / "p4").chmod(0o755)

    def set(self, **state):
        self._state |= state
        (self.home / "state").write_bytes(marshal.dumps(self._state))

    def submit(self, files, *, status="submitted", desc="Change", restricted=False):
        """The changelist's number. Names are in Perforce's spelling, and relative to MAIN unless they start with //."""
        stored = {}
        for path, given in files.items():
            name = path if path.startswith("//") else MAIN + path
            one = given if isinstance(given, dict) else file(given)
            action = one["action"] or ("edit" if self._revisions[name] else "add")
            self._revisions[name] += status == "submitted"
            stored[name] = one | {"action": action, "rev": str(one["rev"] or self._revisions[name] or "none")}
        change = {"files": stored, "status": status, "desc": desc, "restricted": restricted}
        self.set(changelists=[*self._state["changelists"], change])
        return len(self._state["changelists"])

    @property
    def calls(self):
        """For each process: its arguments, the command with what it read from standard input, and its environment."""
        return [ast.literal_eval(line) for line in (self.home / "calls").read_text().splitlines()]


@pytest.fixture
def p4(tmp_path):
    return Perforce(tmp_path)
