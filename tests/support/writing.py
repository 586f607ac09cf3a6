"""The writing modes, run in the test's own process against the scripted model."""

import itertools
import json

import pytest

from forgehand.config.layers import Layer
from forgehand.config.schema import Settings
from forgehand.failures import ForgehandError
from forgehand.forges.connect import connect
from forgehand.forges.events import Actor, Event, Remark
from forgehand.forges.records import Subject
from forgehand.tasks import local
from forgehand.tasks.event import EventTask
from forgehand.tasks.writing import WritingTask, needed_models
from forgehand.vcs.checkout import find_checkout
from tests.support.model import Reply, submit
from tests.support.reviews import MODEL, configuration, host_at
from tests.support.stage import Stage

CODE = "def mean(values):\n    total = sum(values)\n    return total / len(values)\n"
GUARDED = CODE.replace("len(values)", "(len(values) or 1)")
NO_SCAN = {"secret_scan": False}
"""The scanner takes seconds to start, so only tests of the scan pay for it."""


def call(tool, **arguments):
    return Reply(tool=tool, arguments=arguments)


def write(path, content):
    return call("write_file", path=path, content=content)


def ids_in(request):
    outcomes = request.tools["submit"]["properties"]["outcomes"]
    return outcomes["items"]["properties"]["id"].get("enum", [])


def outcomes(*names, summary="Worked through it."):
    """A submission that gives the conversations these outcomes in turn, and the last to all the rest."""

    def step(request):
        given = zip(ids_in(request), itertools.chain(names, itertools.repeat(names[-1])), strict=False)
        return submit(
            summary=summary,
            outcomes=[{"id": id, "outcome": name, "reply": f"On {id}."} for id, name in given],
        )

    return step


def script(*steps, wants_change=False):
    """Every conversation takes these steps, and then repeats the last. A step may be a function of the request."""

    def answer(request):
        if "wants_change" in request.tools["submit"]["properties"]:
            return submit(wants_change=wants_change)
        step = steps[min(request.turn, len(steps) - 1)]
        return step(request) if callable(step) else step

    return answer


def told(request):
    """What the tools have said."""
    return [message["content"] for message in request.body["messages"] if message["role"] == "tool"]


def all_sent(model):
    return json.dumps([request.body for request in model.requests])


class Bot:
    """Each delivery goes to a fresh runner."""

    def __init__(self, stage, model, directory):
        self.stage, self.model, self._directory, self._homes = stage, model, directory, itertools.count()

    async def deliver(self, event, *, meddle=None, env=None, **settings):
        host = host_at(
            self._directory / f"home{next(self._homes)}", self.model.env | self.stage.env | (env or {})
        )
        settings = {"model": MODEL, **settings, "permissions": NO_SCAN | settings.get("permissions", {})}
        async with connect(self.stage.repo, host.env, needs_token=True) as forge:
            if meddle:
                meddle(forge)
            flags = [Layer("test", "operator", Settings.model_validate(settings))]
            return await EventTask(host, forge, event, flags).run()

    def comment(self, subject, text, *, by=Stage.owner):
        remark = Remark(text, self.stage.comment(subject, text, by=by))
        return Event(self.stage.repo, subject, "commented", Actor(by), remark)

    def inline(self, pull, comment, *, review_id=None):
        """The event of a comment that stands on a line."""
        remark = Remark(comment.body, comment.id, inline=True, review_id=review_id)
        return Event(self.stage.repo, pull, "commented", Actor(comment.author), remark)

    def reply(self, pull, inline_id, text, *, by=Stage.owner):
        self.stage.reply(pull, inline_id, text, by=by)
        return self.inline(pull, self.stage.inline_comments(pull)[-1])

    def labelled(self, issue):
        return Event(self.stage.repo, issue, "labelled", Actor(Stage.owner), labels=("forgehand:implement",))

    def own_pull(self, files=None):
        """A pull request that forgehand owns, on the branch `forgehand/work`."""
        return self.stage.open_pull({}, files or {"stats.py": CODE}, branch="forgehand/work", by=Stage.bot)

    def said(self, subject):
        return [comment.body for comment in self.stage.comments(subject) if comment.author == Stage.bot]

    def replies(self, pull):
        return [comment for comment in self.stage.inline_comments(pull) if comment.author == Stage.bot]

    async def read(self, path, revision):
        async with connect(self.stage.repo, self.stage.env, needs_token=True) as forge:
            content = await forge.read_file(path, revision)
        return content and content.decode()

    async def pull_of(self, branch):
        async with connect(self.stage.repo, self.stage.env, needs_token=True) as forge:
            return await forge.find_pull(branch)


def subject_of(pull):
    return Subject(pull.number)


def lose_reply(method):
    """The first call takes effect, but its reply never arrives."""

    def meddle(forge):
        real = getattr(forge, method)

        async def lossy(*arguments):
            setattr(forge, method, real)
            await real(*arguments)
            raise ForgehandError("forge_unavailable", "The connection dropped.")

        setattr(forge, method, lossy)

    return meddle


def fail(method):
    """Every call is refused, which ends the run as a crash there would."""

    async def refuse(*arguments):
        raise ForgehandError("forge_refused", "Not now.")

    return lambda forge: setattr(forge, method, refuse)


def only_on(*kinds):
    return pytest.mark.parametrize("stage", kinds, indirect=True)


@pytest.fixture
def bot(stage, model, tmp_path):
    return Bot(stage, model, tmp_path)


class Desk:
    """`ask` and `implement` in the checkout `repo`."""

    def __init__(self, repo, model, home):
        self._repo, self._model, self._home = repo, model, home

    async def ask(self, words="What is this?", custom=None, **settings):
        return await self._run(lambda task, at: local.ask(task, at, None, words, custom), **settings)

    async def implement(self, words="Guard the mean.", **settings):
        return await self._run(lambda task, at: local.implement_locally(task, at, None, words), **settings)

    async def _run(self, work, env=None, **settings):
        host = host_at(self._home, self._model.env | (env or {}))
        chosen = configuration(**settings | {"permissions": NO_SCAN | settings.get("permissions", {})})
        run = await host.start("test", "", chosen, needed_models(chosen.settings, host))
        async with run.guarded():
            await work(WritingTask(host, chosen.settings, run), find_checkout(self._repo.path, host.env))
        return await run.finish()


@pytest.fixture
def desk(repo, model, tmp_path):
    repo.commit("Start", {"stats.py": CODE})
    return Desk(repo, model, tmp_path / "home")
