"""CI jobs for a stage: the variables and the event file that its forge's runner would give."""

import itertools
import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

import pytest

from forgehand.action.environment import read_ci_event
from forgehand.action.post_step import clean_up
from forgehand.action.step import MainStep
from tests.support.reviews import AFTER, BEFORE, MODEL, claim, finds
from tests.support.stage import Stage

DOCS = "http://127.0.0.1/docs"


@dataclass
class Job:
    """Each job is a fresh runner. Its steps run in this process; pass `env` to `cli` for the real command."""

    env: dict[str, str]
    code: int | None = None

    async def run(self, **variables):
        step = MainStep(read_ci_event(self.env | variables), lambda line: None, lambda models: None)
        result = await step.run()
        self.code = step.exit_code(result)
        return result

    async def post_step(self, **variables):
        return await clean_up(read_ci_event(self.env | variables), lambda failure: None)

    @property
    def outputs(self):
        """As a runner reads them."""
        text = Path(self.env["GITHUB_OUTPUT"]).read_text()
        found = re.findall(r"^([\w-]+)(?:=([^\n]*)|<<([^\n]+)\n(.*?)\n\3)$", text, re.M | re.S)
        return {name: line or block for name, line, _, block in found}

    @property
    def summary(self):
        return Path(self.env["GITHUB_STEP_SUMMARY"]).read_text()


class Runner:
    def __init__(self, stage, model, directory):
        self.stage, self.model, self._directory = stage, model, directory
        self._runs = itertools.count(1)

    def faulty_pull(self, base=None, head=None, **options):
        """A pull request in which the model finds one blocking fault."""
        self.model.answer = finds(claim())
        return self.stage.open_pull(
            {"stats.py": BEFORE} | (base or {}), {"stats.py": AFTER} | (head or {}), **options
        )

    def tracking(self, subject):
        (comment,) = (c for c in self.stage.comments(subject) if c.body.startswith("<!-- forgehand:tracking"))
        return comment.body

    def opened(self, pull, *, by=Stage.owner):
        return self.job("pull_request", {"action": "opened", "pull_request": {"number": pull.number}}, by)

    def pushed(self, pull):
        action = "synchronize" if self.stage.repo.kind == "github" else "synchronized"
        return self.job("pull_request", {"action": action, "pull_request": {"number": pull.number}})

    def commented(self, subject, text, *, by=Stage.owner):
        comment = {"id": int(self.stage.comment(subject, text, by=by)), "body": text}
        return self.job("issue_comment", {"action": "created", **_issue(subject), "comment": comment}, by)

    def replied(self, pull, inline_id, text):
        self.stage.reply(pull, inline_id, text)
        comment = {"id": int(self.stage.inline_comments(pull)[-1].id), "body": text}
        if self.stage.repo.kind != "github":
            return self.job("issue_comment", {"action": "created", **_issue(pull), "comment": comment})
        payload = {"action": "created", "pull_request": {"number": pull.number}, "comment": comment}
        return self.job("pull_request_review_comment", payload)

    def job(self, name, payload, by=Stage.owner):
        repo, run = self.stage.repo, str(next(self._runs))
        temp = self._directory / f"job-{run}"
        temp.mkdir()
        env = {
            "PATH": os.environ["PATH"],
            "FORGEHAND_HOME": str(temp / "home"),
            "FORGEHAND_MODEL": MODEL,
            "FORGEHAND_DOCS_URL": DOCS,
            **self.model.env,
        }
        if repo.kind == "gitlab":
            return Job(env | self._pipeline(payload["pull_request"]["number"], run, by))
        event = {"repository": {"full_name": repo.path}, "sender": {"login": by}} | payload
        (temp / "event.json").write_text(json.dumps(event))
        return Job(env | self._actions(name, run, temp))

    def _actions(self, name, run, temp):
        repo, own = self.stage.repo, self.stage.env
        runner = {"GITHUB_TOKEN": own[f"{repo.kind.upper()}_TOKEN"], f"{repo.kind.upper()}_ACTIONS": "true"}
        return runner | {
            "GITHUB_SERVER_URL": repo.server,
            "GITHUB_REPOSITORY": repo.path,
            "GITHUB_EVENT_NAME": name,
            "GITHUB_EVENT_PATH": str(temp / "event.json"),
            "GITHUB_RUN_ID": run,
            "GITHUB_RUN_NUMBER": run,
            "GITHUB_OUTPUT": str(temp / "output"),
            "GITHUB_STEP_SUMMARY": str(temp / "summary"),
            "RUNNER_TEMP": str(temp),
        }

    def _pipeline(self, number, run, by):
        repo = self.stage.repo
        return {
            "GITLAB_CI": "true",
            "GITLAB_TOKEN": self.stage.env["GITLAB_TOKEN"],
            "GITLAB_USER_LOGIN": by,
            "CI_SERVER_URL": repo.server,
            "CI_PROJECT_PATH": repo.path,
            "CI_MERGE_REQUEST_IID": str(number),
            "CI_JOB_ID": run,
            "CI_JOB_URL": f"{repo.url}/-/jobs/{run}",
        }


def _issue(subject):
    return {"issue": {"number": subject.number, "pull_request": {} if subject.is_pull else None}}


def on(*kinds):
    """Runs a test that takes `ci` on these forges, and not on GitHub's fake alone."""
    return pytest.mark.parametrize("ci", kinds, indirect=True)


@pytest.fixture
def ci(request, model, tmp_path):
    return Runner(request.getfixturevalue(f"{getattr(request, 'param', 'github')}_stage"), model, tmp_path)
