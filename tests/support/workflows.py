"""Workflows run in the test's own process, against a scripted model that tells the phases apart."""

import json
import re
from collections import Counter
from contextlib import chdir

from forgehand.cli.workflows import WorkflowCommand
from tests.support.model import submit
from tests.support.reviews import MODEL, host_at
from tests.support.writing import GUARDED, write

SETTINGS = (f"model={MODEL}", "permissions.secret_scan=false", "workflows.checks_start_seconds=0")
PLAN = submit(summary="Guard the divisor.", files=["stats.py"], acceptance=["The mean of nothing is 0."])
BUILT = submit(summary="Guards the divisor.", title="Guard the mean")


def phase_of(request):
    if "findings" in request.tools["submit"]["properties"]:
        return "review"
    if "Another engineer has given you" in request.text:
        return "subagent"
    return re.search(r"This is the phase `(.+?)`", request.text)[1]


def builds(content, path="stats.py"):
    return [write(path, content), BUILT]


def phases(**attempts):
    """For each phase, its conversations in turn, each a list of replies. The last of either is repeated."""
    usual = {"plan": [[PLAN]], "build": [builds(GUARDED)], "review": [[submit(summary="Fine.", findings=[])]]}
    attempts, begun = usual | attempts, Counter()

    def answer(request):
        phase = phase_of(request)
        begun[phase] += request.turn == 0
        conversations = attempts.get(phase, [[submit(summary=f"Did {phase}.")]])
        replies = conversations[min(begun[phase], len(conversations)) - 1]
        reply = replies[min(request.turn, len(replies) - 1)]
        return reply(request) if callable(reply) else reply

    return answer


def asked(model, phase):
    return [request for request in model.requests if phase_of(request) == phase]


def trail(result):
    return " ".join(step.phase + "!" * (not step.passed) for step in result.workflow.steps)


def gate(*commands):
    return f"implement.verify.commands={json.dumps(commands)}"


class Flows:
    """`forgehand workflow`, started in `directory`."""

    def __init__(self, directory, home, env):
        self._directory, self._home, self._env = directory, home, env

    def host(self):
        return host_at(self._home, self._env)

    async def run(self, name, *settings, text="Guard the mean.", **options):
        with chdir(self._directory):
            command = WorkflowCommand((text,), None, (*SETTINGS, *settings), False)
            return await command.start(self.host(), name, **options)

    async def resume(self, result, *settings, text="", approves=False):
        command = WorkflowCommand((text,), None, settings, False)
        return await command.resume(self.host(), result.id, approves=approves)
