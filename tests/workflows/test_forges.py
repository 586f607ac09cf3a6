"""Workflows from an issue to a pull request, started by the command, a comment or a label."""

import time
from types import SimpleNamespace

import pytest

from forgehand.forges.events import Actor, Event
from forgehand.models import budget
from forgehand.tasks.workflow import delivering
from forgehand.workflows import ci
from tests.support.model import submit
from tests.support.reviews import claim
from tests.support.workflows import Flows, asked, builds, gate, phases, trail
from tests.support.writing import CODE, GUARDED, only_on, subject_of

WRONG = CODE.replace("len(values)", "(len(values) or -1)")


@pytest.fixture
def issue(stage, model):
    model.answer = phases()
    return stage.open_issue("The mean crashes", "On an empty list.")


@pytest.fixture
def remote(stage, model, tmp_path):
    return Flows(tmp_path, tmp_path / "home", model.env | stage.env)


@pytest.fixture
def deliver(bot, tmp_path):
    """To runners that share one store."""

    async def send(event, **workflows):
        env = {"FORGEHAND_HOME": str(tmp_path / "kept")}
        return await bot.deliver(event, env=env, workflows={"checks_start_seconds": 0, **workflows})

    return send


@only_on("gitea")
async def test_a_feature_gets_through_a_failed_test_and_a_blocker(remote, stage, issue, model, bot):
    blocker = claim(quote="or -1", title="The sign flips")
    debt = claim(quote="or 1", severity="minor", title="Zero hides an empty input")
    model.answer = phases(
        build=[builds(CODE), builds(WRONG), builds(GUARDED)],
        review=[[submit(summary="No.", findings=[blocker])], [submit(summary="Yes.", findings=[debt])]],
    )
    tests = gate("python3 -Bc 'import stats; assert stats.mean([]) == 0'")
    result = await remote.run("feature", tests, text=stage.url(issue))

    assert (
        trail(result)
        == "intent plan build test! build test review! build test review document deploy monitor"
    )
    pull, openings = await bot.pull_of(result.work.branch), [r for r in asked(model, "build") if not r.turn]
    assert (result.exit_code, result.work.pull_request, pull.title) == (0, pull.url, "Guard the mean")
    assert await bot.read("stats.py", pull.head_sha) == GUARDED
    assert all(
        text in pull.body for text in (f"Closes #{issue.number}", "Zero hides an empty input", "passed")
    )
    assert "On an empty list." in openings[0].text and "ZeroDivisionError" in openings[1].text
    assert "The sign flips" in openings[2].text and "`test` failed" not in openings[2].text


@only_on("gitea", "github", "gitlab")
async def test_a_failed_check_gets_a_round_however_long_it_took(
    remote, stage, issue, model, bot, monkeypatch
):
    watch, verdicts = ci.watch, iter([False, True])

    async def with_ci(forge, sha, settings):
        stage.set_check(sha, "lint", "Negative divisor", passed=next(verdicts))
        monkeypatch.setattr(budget, "time", SimpleNamespace(monotonic=lambda: time.monotonic() + 86400))
        return await watch(forge, sha, settings)

    monkeypatch.setattr(ci, "watch", with_ci)
    model.answer = phases(build=[builds(WRONG), builds(GUARDED)])
    result = await remote.run("chore", text=stage.url(issue))

    assert trail(result) == "plan build test deploy monitor! build test deploy monitor"
    assert result.workflow.steps[-1].summary == "The checks passed"
    assert "Negative divisor" in model.requests[-1].text
    assert await bot.read("stats.py", stage.head(result.work.branch)) == GUARDED


@only_on("gitea")
async def test_running_checks_leave_the_run_waiting(remote, stage, issue, model, monkeypatch):
    watch = ci.watch

    async def with_ci(forge, sha, settings):
        stage.set_check(sha, "tests", "", passed=None)
        return await watch(forge, sha, settings)

    with monkeypatch.context() as patch:
        patch.setattr(ci, "watch", with_ci)
        waiting = await remote.run("chore", "workflows.checks_minutes=0", text=stage.url(issue))
    assert (waiting.status, waiting.workflow.waits_for, waiting.exit_code) == ("waiting", "checks", 0)

    stage.set_check(stage.push(waiting.work.branch, {"more.txt": "By a person."}), "tests", "", passed=True)
    done = await remote.resume(waiting, "workflows.timeout_minutes=0.00001")
    assert (done.status, done.work.commit) == ("complete", stage.head(done.work.branch))


@only_on("gitea")
async def test_a_deploy_that_dies_after_opening_opens_no_second(
    remote, stage, issue, model, bot, monkeypatch
):
    propose = delivering.propose

    async def dying(*arguments, **options):
        await propose(*arguments, **options)
        raise OSError

    with monkeypatch.context() as patch:
        patch.setattr(delivering, "propose", dying)
        died = await remote.run("chore", text=stage.url(issue))
    calls, result = len(model.requests), await remote.resume(died)

    assert (died.exit_code, result.exit_code, len(model.requests)) == (3, 0, calls)
    assert [pull["head"]["sha"] for pull in stage.api("GET", "/pulls")] == [died.work.commit]
    assert result.work.pull_request == died.work.pull_request


@only_on("github")
async def test_comments_start_and_approve_once_each(deliver, bot, stage, issue, model):
    stage.push(
        "main", {".forgehand/workflows/chore.yml": "autonomy: supervised\nphases: [plan, build, deploy]"}
    )
    waiting = await deliver(bot.comment(issue, "/forgehand workflow chore\nKeep it small."))
    assert (waiting.status, waiting.mode) == ("waiting", "workflow") and "Keep it small." in model.requests[
        0
    ].text
    assert all(text in bot.said(issue)[0] for text in ("/forgehand approve", "The mean of nothing is 0."))

    refused = await deliver(bot.comment(issue, "/forgehand approve", by=stage.stranger))
    approval = bot.comment(issue, "/forgehand approve")
    built, repeated = await deliver(approval), await deliver(approval)
    assert (refused.status, trail(built), repeated.skip_reason) == (
        "skipped",
        "plan build",
        "already_handled",
    )

    done = await deliver(bot.comment(issue, "/forgehand approve"))
    assert (done.workflow.id, done.usage.model_calls) == (waiting.id, 0)
    pull = await bot.pull_of(done.work.branch)
    assert pull.url in bot.said(issue)[-1]
    assert (await deliver(bot.comment(issue, "/forgehand workflow chore"))).skip_reason == "already_handled"

    reviewed = await deliver(bot.comment(subject_of(pull), "/forgehand workflow review-only"))
    assert (reviewed.verdict, [file.path for file in reviewed.coverage]) == ("approve", ["stats.py"])


@only_on("github")
async def test_text_in_a_checkout_opens_a_pull_request_if_asked(repo, stage, issue, model, bot, tmp_path):
    repo.commit("Start")
    repo.git("remote", "add", "origin", f"{stage.repo.url}.git")
    flows = Flows(repo.path, tmp_path / "home", model.env | stage.env)
    with pytest.MonkeyPatch.context() as patch:
        for name, value in stage.env.items():
            patch.setenv(name, value)
        result = await flows.run("chore", pull_request=True)
    assert result.work.pull_request == (await bot.pull_of(result.work.branch)).url


@only_on("github")
async def test_a_label_starts_a_workflow(deliver, bot, stage, issue):
    def labelled(name):
        return Event(
            stage.repo, issue, "labelled", Actor(stage.owner), labels=(f"Forgehand:Workflow:{name}",)
        )

    assert (await deliver(labelled("nothing"))).failure.category == "unknown_workflow"
    assert (await deliver(labelled("Chore"))).work.pull_request in bot.said(issue)[-1]
