"""The installed command, run as a user would run it, with nothing of this machine's environment."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

COMMAND = str(Path(sys.executable).with_name("forgehand"))


@dataclass(frozen=True)
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Cli:
    def __init__(self, directory):
        self.cwd = directory
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(directory / "user"),
            "FORGEHAND_HOME": str(directory / "home"),
            "LANG": "C.UTF-8",
        }

    def start(self, *arguments, cwd=None, env=None):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [COMMAND, *map(str, arguments)]
        return subprocess.Popen(command, cwd=cwd or self.cwd, env=self.env | (env or {}), text=True, **pipes)

    def __call__(self, *arguments, stdin="", **options):
        process = self.start(*arguments, **options)
        out, err = process.communicate(stdin)
        return Ran(process.returncode, out, err)


@pytest.fixture
def cli(tmp_path):
    return Cli(tmp_path)
