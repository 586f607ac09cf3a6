"""Reviews run in the test's own process, against the scripted model."""

import re

import pytest

from forgehand.config.layers import Layer, combine
from forgehand.config.schema import Settings
from forgehand.review.plan import Request
from forgehand.tasks.host import Host
from forgehand.tasks.review import ReviewTask
from forgehand.vcs.local import local_change
from tests.support.model import submit
from tests.support.scanning import idle_scanner

MODEL = "openai/gpt-4.1"
BEFORE = "def mean(values):\n    total = sum(values)\n    return total / max(len(values), 1)\n"
AFTER = "def mean(values):\n    total = sum(values)\n    return total / len(values)\n"


def claim(**fields):
    """By default, of the fault that AFTER brings to stats.py."""
    return {
        "path": "stats.py",
        "line": 3,
        "quote": "return total / len(values)",
        "severity": "major",
        "category": "correctness",
        "confidence": 0.9,
        "title": "Division by zero",
        "body": "An empty list raises ZeroDivisionError.",
    } | fields


def diff_of(request):
    return request.text.partition("## The diff for you to review")[2]


def paths_in(request):
    return re.findall(r"^### (.+) \(", diff_of(request), re.MULTILINE)


def finds(*claims, summary="Changes the mean."):
    """A model that reports each claim in the shard that holds its file."""

    def answer(request):
        if "findings" not in request.tools["submit"]["properties"]:
            return submit(summary="The merged summary.")
        return submit(summary=summary, findings=[one for one in claims if one["path"] in paths_in(request)])

    return answer


def configuration(**settings):
    return combine([Layer("test", "operator", Settings.model_validate({"model": MODEL} | settings))])


def host_at(home, env):
    return Host({**idle_scanner(), "FORGEHAND_HOME": str(home)} | env, lambda *_: None)


@pytest.fixture
def review(repo, model, tmp_path):
    """Reviews the work tree of `repo`, in which stats.py is committed as BEFORE."""
    repo.commit("Start", {"stats.py": BEFORE})

    async def run(request=None, /, **settings):
        task = ReviewTask(
            host_at(tmp_path / "home", model.env), configuration(**settings), request or Request()
        )
        with local_change(repo.path) as change:
            return await task.run(change)

    return run
