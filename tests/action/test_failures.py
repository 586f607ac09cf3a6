"""Each failure, provoked, and read back from the tracking comment."""

import asyncio
import time

import pytest

from forgehand.failures import ForgehandError
from forgehand.tasks import event
from tests.support.ci import DOCS
from tests.support.model import Reply


def reads_for_ever(request):
    return Reply(tool="read_file", arguments={"path": f"file{request.turn}.py"})


def hangs(request):
    time.sleep(3)
    return Reply(status=0)


def out_of_quota(request):
    return Reply("Slow down", status=429, headers={"Retry-After": "86400"})


@pytest.mark.parametrize(
    ("category", "settings", "answer", "setting"),
    [
        ("turn_limit", "limits: {max_turns: 2}", reads_for_ever, "limits.max_turns"),
        ("timeout", "limits: {timeout_minutes: 0.02}", hangs, "limits.timeout_minutes"),
        ("cost_limit", "limits: {max_cost_usd: 0.00001}", reads_for_ever, "limits.max_cost_usd"),
        ("rate_limited", "", out_of_quota, "rate_limit.fallback_models"),
    ],
)
async def test_a_limit_names_its_setting(ci, category, settings, answer, setting):
    pull = ci.faulty_pull()
    ci.model.answer = answer
    job = ci.opened(pull)
    result = await job.run(FORGEHAND_SETTINGS=settings)
    assert (job.code, result.failure.category) == (3, category)
    assert setting in ci.tracking(pull)
    assert f"({DOCS}/troubleshooting.md#{category})" in ci.tracking(pull)
    assert await job.post_step() is None


async def test_a_partial_review_is_inconclusive_even_if_it_blocks(ci):
    job = ci.opened(ci.faulty_pull())
    finding = ci.model.answer
    ci.model.answer = lambda request: (reads_for_ever if "read_file" in request.tools else finding)(request)
    result = await job.run(FORGEHAND_SETTINGS="limits: {max_turns: 1}")
    assert (result.status, result.verdict, job.code) == ("partial", "request_changes", 3)


async def test_invalid_settings_show_the_field(ci):
    pull = ci.faulty_pull({".forgehand.yml": "review:\n  strictnes: 3\n"})
    job = ci.opened(pull)
    with pytest.raises(ForgehandError):
        await job.run()
    text, _, details = ci.tracking(pull).partition("<details>")
    assert "#invalid_config" in text
    assert "strictnes" in details
    assert (ci.model.requests, await job.post_step()) == ([], None)


async def test_without_a_model_it_starts_only_if_that_is_meant(ci):
    pull = ci.faulty_pull()
    job = ci.opened(pull)
    with pytest.raises(ForgehandError):
        await job.run(FORGEHAND_MODEL="", OPENAI_API_KEY="")
    assert "No model is set" in ci.tracking(pull)
    assert (job.outputs["status"], "command-error" in job.outputs["result"]) == ("failed", True)
    assert (await job.run(FORGEHAND_MODEL="none")).status == "checks_only"


@pytest.mark.parametrize("status", [403, 404])
async def test_a_refused_call_names_the_permission(ci, status):
    pull = ci.faulty_pull()
    ci.stage.fail("POST .*/reviews", status, times=9)
    job = ci.opened(pull)
    await job.run()
    assert job.code == 3
    for words in ("pull-requests: write", "A webhook secret is not a token", "accept raised permissions"):
        assert words in ci.tracking(pull)
    assert "An empty list raises" in ci.tracking(pull)


async def test_a_token_that_cannot_comment_costs_nothing(ci):
    pull = ci.faulty_pull()
    ci.stage.use_workflow_token(contents="read", pull_requests="read", metadata="read")
    job = ci.opened(pull)
    result = await job.run()
    assert (job.code, result.failure.category, ci.model.requests) == (3, "token_permissions", [])
    assert "pull-requests: write" in job.summary
    assert await job.post_step() is None


async def test_an_unexpected_error_is_collapsed_and_links_to_the_logs(ci, monkeypatch):
    async def broken(job):
        raise KeyError(job.host.env["GITHUB_TOKEN"])

    monkeypatch.setitem(event.MODES, "review", broken)
    pull = ci.faulty_pull()
    job = ci.opened(pull)
    await job.run()
    text, _, details = ci.tracking(pull).partition("<details>")
    assert f"[Logs]({ci.stage.repo.url}/actions/runs/1)" in text
    assert "Traceback" in details
    assert job.env["GITHUB_TOKEN"] not in text + details + job.summary + str(job.outputs)


async def test_a_last_edit_that_failed_is_made_by_the_post_step(ci):
    pull = ci.faulty_pull()
    ci.stage.fail("PATCH .*/comments", 422, times=2)
    job = ci.opened(pull)
    await job.run()
    assert "forgehand is working" in ci.tracking(pull)
    await job.post_step()
    assert "The forge refused a request" in ci.tracking(pull)


async def test_a_cancel_before_anyone_is_waiting_posts_nothing(ci):
    pull = ci.faulty_pull()
    job = ci.opened(pull)
    running = asyncio.create_task(job.run())
    await asyncio.sleep(0)
    running.cancel()
    with pytest.raises(ForgehandError):
        await running
    assert (await job.post_step()).category == "cancelled"
    assert ci.stage.comments(pull) == []
