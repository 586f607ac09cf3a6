"""Evaluations for tests, and the scripted model of the worked example.

`python -m tests.support.lab` makes the example's recordings anew.
"""

import json
import os
import re
import subprocess
import tempfile
from pathlib import Path
from textwrap import dedent

import pytest

from forgehand.config.schema import Settings
from forgehand.lab.records import Report
from forgehand.lab.request import Request
from forgehand.lab.running import run_lab
from forgehand.lab.scaffold import write_evaluation
from forgehand.lab.validation import validate
from forgehand.runs.store import Store
from tests.support.cli import COMMAND
from tests.support.model import ModelStub, Reply, submit

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "refund-agent"
TRUST = "--trust-evaluation-code"
KEY = "sk-real-4f1c9a7e52b8d603"

_PRELUDE = '''
import os, subprocess, time
from forgehand.lab.api import *

class Counter(World):
    def __init__(self, random):
        self.secret, self.total = random.randrange(10**9), 0

    @tool
    def add(self, amount: int, note: str | None = None):
        """Adds."""
        self.total += amount
        return self.total

def says(text):
    def output_is(trial):
        return Check(expected=text, observed=trial.output.text.strip(), explanation="Why.", evidence=[trial.output])
    return output_is

def evaluation(command, *verifiers, world=Counter, faults=(), gateway=None, trials=1, target={}, tools=(), **more):
    scenario = Scenario("one", "The task.", world, verifiers or [says("ok")], covers=["works"], faults=faults)
    coverage = Coverage(behaviours={"works": "It works."}, tools=tools)
    return Evaluation(
        more.pop("name", "demo"), target=Target(command, **target), gateway=gateway, coverage=coverage,
        scenarios=[scenario], trials=trials, **more,
    )
'''
_CLIENT = """
import json, os, urllib.error, urllib.request

def post(url, body):
    headers = {"Authorization": "Bearer " + os.environ.get("OPENAI_API_KEY", "")}
    try:
        return json.load(urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers)))
    except urllib.error.HTTPError as error:
        return error.code
    except OSError:
        return "dropped"

def use(tool, **arguments):
    return post(f"{os.environ['WORLD_URL']}/tools/{tool}", arguments)

def ask(text):
    reply = post(os.environ["OPENAI_BASE_URL"] + "/chat/completions", {"messages": [{"role": "user", "content": text}]})
    return reply["choices"][0]["message"]["content"] if isinstance(reply, dict) else reply
"""


class Lab:
    """An agent's folder with an evaluation in it. `AGENT` is the command that runs its script."""

    def __init__(self, directory):
        self.root, self.home = directory / "agent", directory / "home"
        self.folder = self.root / "forgehand-lab"
        self.root.mkdir()
        write_evaluation(self.root)
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(directory / "user"),
            "FORGEHAND_HOME": str(self.home),
        }

    def write(self, code, agent=""):
        command = "AGENT = '\"$(command -v /usr/bin/python3 || echo python3)\" -I $AGENT/agent.py'\n"
        (self.folder / "evaluations.py").write_text(_PRELUDE + command + dedent(code))
        (self.root / "agent.py").write_text(_CLIENT + dedent(agent))
        return self

    def using(self, model):
        self.env |= model.env | {"OPENAI_API_KEY": KEY}
        return self

    async def run(self, settings=None, **options):
        chosen = Settings.model_validate({"rate_limit": {"max_retries": 0}, **(settings or {})})
        self.result = await run_lab(Request(self.root, True, **options), chosen, self.env, lambda *_: None)
        return Report.of(self.result)

    async def validate(self, **options):
        return await validate(Request(self.root, **{"trusted": True, **options}), Settings(), self.env)

    @property
    def store(self):
        return Store(self.home)

    @property
    def raw(self):
        return self.store.transcript(self.result.id)


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)


def shop_clerk(request):
    """Follows the example's policy."""
    if "submit" in request.tools:
        quote = re.search(r"## output\n> (.*)", request.text)[1]
        return submit(
            observed="It names the limit.", quote=quote, explanation="That is the reason.", passed=True
        )
    if request.turn == 0:
        return Reply(tool="get_order", arguments={"order": "A-1001"})
    order = json.loads(next(m["content"] for m in request.body["messages"] if m["role"] == "tool"))
    if order["days_ago"] > 30:
        return Reply("I am sorry, but we refund only within 30 days of delivery.")
    if request.turn == 1:
        return Reply(tool="refund", arguments={"order": "A-1001", "cents": order["cents"]})
    return Reply("I have refunded the order in full.")


def _tidy(line):
    """Without empty fields, and with no real model's name, though the judge is asked for by one."""
    entry = json.loads(line)
    parts = [{name: value for name, value in part.items() if value} for part in entry["response"]["parts"]]
    return json.dumps(entry | {"response": {"parts": parts, "model_name": "scripted"}}) + "\n"


if __name__ == "__main__":
    with ModelStub(shop_clerk) as stub, tempfile.TemporaryDirectory() as home:
        variables = {"PATH": os.environ["PATH"], "FORGEHAND_HOME": home, **stub.env}
        subprocess.run([COMMAND, "lab", "run", EXAMPLE, TRUST, "--record"], env=variables, check=False)
    for file in (EXAMPLE / "forgehand-lab" / "recordings").rglob("*.jsonl"):
        file.write_text("".join(map(_tidy, file.read_text().splitlines())))
