"""From an issue to a pull request, and from a correction to a rule."""

import asyncio
from dataclasses import replace

from forgehand.forges.events import Actor, Event, Remark
from forgehand.forges.records import Repo, Subject
from forgehand.tasks.keys import tracking_name
from forgehand.triggers.request import OWNED_MARKER
from tests.support.model import Reply, submit
from tests.support.reviews import finds
from tests.support.secrets import noise
from tests.support.stage import Note
from tests.support.writing import CODE, GUARDED, call, fail, lose_reply, only_on, script, subject_of, write

WRITES = script(
    write("stats.py", GUARDED), submit(summary="Guards it, @all. Fixes #99.", title="Guard the mean")
)


async def test_an_issue_becomes_one_pull_request(bot, stage, model):
    issue = stage.open_issue("The mean crashes", "On an empty list.")
    stage.comment(issue, "Return zero then.")
    model.answer = WRITES
    checks = {"verify": {"commands": ["test -f stats.py"]}}
    result = await bot.deliver(bot.labelled(issue), meddle=lose_reply("open_pull"), implement=checks)

    pull = await bot.pull_of(f"forgehand/issue-{issue.number}")
    assert all(text in model.requests[0].text for text in ("On an empty list.", "Return zero then."))
    assert "update_branch" not in model.requests[0].tools
    assert (result.work.pull_request, result.exit_code, pull.title) == (pull.url, 0, "Guard the mean")
    assert all(
        text in pull.body for text in (OWNED_MARKER, f"Closes #{issue.number}", "`test -f stats.py` passed")
    )
    assert " @all" not in pull.body and "Fixes #99" not in pull.body
    assert await bot.read("stats.py", pull.head_sha) == GUARDED

    calls = len(model.requests)
    again = [
        await bot.deliver(event)
        for event in (bot.labelled(issue), bot.comment(issue, "/forgehand implement"))
    ]
    assert [result.skip_reason for result in again] == ["already_handled"] * 2
    assert (len(model.requests), stage.head(pull.head_branch)) == (calls, pull.head_sha)
    assert [pull.url in comment for comment in bot.said(issue)] == [True, True]


@only_on("github")
async def test_a_pushed_branch_gets_its_pull_request_on_the_next_run(bot, stage, model):
    issue, model.answer = stage.open_issue("The mean crashes"), WRITES
    died = await bot.deliver(bot.labelled(issue), meddle=fail("open_pull"))
    result = await bot.deliver(bot.labelled(issue))
    pull = await bot.pull_of(died.work.branch)
    assert (died.exit_code, result.usage.model_calls) == (3, 0)
    assert (pull.title, pull.head_sha) == ("Guard the mean", died.work.commit)


@only_on("github")
async def test_events_that_race_open_one_pull_request(bot, stage, model):
    issue = stage.open_issue("The mean crashes")
    model.answer = script(
        lambda request: write("stats.py", noise(5, seed=len(model.requests))), submit(summary="So.")
    )
    first, second = await asyncio.gather(*(bot.deliver(bot.labelled(issue)) for _ in range(2)))
    assert (first.exit_code, second.exit_code) == (0, 0)
    assert first.work.commit == second.work.commit == stage.head(f"forgehand/issue-{issue.number}")
    assert first.work.pull_request == second.work.pull_request


@only_on("github")
async def test_the_branch_of_a_closed_pull_request_is_left_alone(bot, stage, model):
    issue, model.answer = stage.open_issue("The mean crashes"), WRITES
    first = await bot.deliver(bot.labelled(issue))
    stage.close(subject_of(await bot.pull_of(first.work.branch)))
    assert (await bot.deliver(bot.labelled(issue))).skip_reason == "already_handled"
    second = await bot.deliver(bot.comment(issue, "/forgehand implement it another way"))
    assert (second.work.branch, stage.head(first.work.branch)) == (
        f"{first.work.branch}-2",
        first.work.commit,
    )


@only_on("github")
async def test_refused_work_is_kept_and_nothing_is_pushed(bot, stage, model):
    issue = stage.open_issue("Configure it")
    model.answer = script(
        write("stats.py", CODE), write(".env", "PASSWORD=correct-horse"), submit(summary="So.")
    )
    result = await bot.deliver(bot.labelled(issue))
    assert (result.failure.category, result.exit_code) == ("credential_file", 3)
    assert stage.head(f"forgehand/issue-{issue.number}") is None
    assert "+def mean" in result.work.patch and "correct-horse" not in result.work.patch + bot.said(issue)[0]


@only_on("github")
async def test_work_that_a_limit_cut_short_says_so_in_its_pull_request(bot, stage, model):
    issue = stage.open_issue("The mean crashes")
    more = call("read_file", path="stats.py")
    model.answer = script(write("stats.py", GUARDED), more, submit(summary="Half of it."))
    result = await bot.deliver(bot.labelled(issue), limits={"max_turns": 2})
    assert (result.status, result.exit_code) == ("partial", 3)
    assert "stopped early" in (await bot.pull_of(result.work.branch)).body


@only_on("github")
async def test_a_rate_limit_can_be_soft(bot, stage, model):
    model.answer = lambda request: Reply(status=429, headers={"Retry-After": "86400"})
    result = await bot.deliver(
        bot.labelled(stage.open_issue("It")), rate_limit={"on_exhausted": {"implement": "soft"}}
    )
    assert (result.skip_reason, result.exit_code) == ("rate_limited", 0)


@only_on("github")
async def test_a_correction_is_proposed_as_a_rule_and_obeyed_once_merged(bot, stage, model):
    memory = {"memory": {"enabled": True}}
    pull = stage.open_pull({}, {"stats.py": CODE})
    stage.review(pull, "comment", "", [Note("stats.py", 3, "Empty lists crash.")])
    event = bot.reply(
        pull, stage.inline_comments(pull)[0].id, "/forgehand remember callers never pass empty lists"
    )
    model.answer = script(
        submit(title="Lists are never empty", rule="Do not report empty lists in stats.py.")
    )
    result = await bot.deliver(event, **memory)

    path = ".forgehand/memory/lists-are-never-empty.md"
    rule = await bot.read(path, result.work.commit)
    assert "Empty lists crash." in model.requests[0].text and set(model.requests[0].tools) == {"submit"}
    assert rule == "# Lists are never empty\n\nDo not report empty lists in stats.py.\n"
    assert result.work.pull_request in bot.replies(pull)[0].body and await bot.read(path, "main") is None

    async def review_sees_rule(**settings):
        model.answer = finds()
        await bot.deliver(bot.comment(pull, f"/forgehand review {len(model.requests)}"), **settings)
        return "Do not report empty lists" in model.requests[-1].text

    assert not await review_sees_rule(**memory)
    stage.push("main", {path: rule})
    assert await review_sees_rule(**memory)
    assert not await review_sees_rule()


@only_on("github")
async def test_a_rule_is_scanned_for_secrets_and_needs_a_writer(bot, stage, model):
    issue = stage.open_issue("Conventions")
    model.answer = script(submit(title="The token", rule=f"Always use ghp_{noise(36)}."))
    settings = {
        "memory": {"enabled": True},
        "permissions": {"secret_scan": True, "allowed_associations": "none"},
    }
    result = await bot.deliver(bot.comment(issue, "/forgehand remember the token"), **settings)
    assert (result.failure.category, result.work.commit) == ("secret_found", None)
    assert noise(36) not in result.model_dump_json() + bot.said(issue)[0]
    refused = await bot.deliver(bot.comment(issue, "/forgehand remember this", by="stranger"), **settings)
    assert refused.skip_reason == "no_write_access"


@only_on("github")
async def test_a_question_in_the_description_does_not_use_up_the_label(bot, stage, model):
    issue = stage.open_issue("The mean crashes", "/forgehand why?")
    model.answer = script(submit(summary="No guard."))
    await bot.deliver(Event(stage.repo, issue, "opened", Actor("owner"), Remark("/forgehand why?")))
    model.answer = WRITES
    assert (await bot.deliver(bot.labelled(issue))).work.pull_request
    stage.roles["stranger"] = "read"
    await bot.deliver(replace(bot.labelled(issue), actor=Actor("stranger")))
    answer, proposal, refusal = bot.said(issue)
    assert "No guard." in answer and "/pull/" in proposal and "permissions.allowed_users" in refusal


def test_a_comment_a_line_and_a_review_with_one_number_are_three_requests():
    event = Event(Repo("github", "http://127.0.0.1", "a/b"), Subject(1), "commented", Actor("owner"))
    remarks = [Remark("", "7"), Remark("", "7", inline=True), Remark("", review_id="7")]
    assert len({tracking_name(event, remark) for remark in remarks}) == 3
