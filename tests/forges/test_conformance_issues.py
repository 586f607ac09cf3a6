"""What channels may rely on for issues and commits, whichever forge is behind the interface."""

from datetime import UTC, datetime, timedelta

import pytest

from forgehand.failures import ForgehandError
from forgehand.forges.connect import connect
from forgehand.forges.issues import CommitComments, CommitStatuses, IssueDraft
from tests.support.gitea import GiteaStage


@pytest.fixture
async def forge(stage):
    async with connect(stage.repo, stage.env, needs_token=True) as forge:
        yield forge


async def test_issues_are_opened_listed_edited_and_closed(stage, forge):
    stage.label(stage.open_issue("Someone else's"), "review")
    stage.open_pull({}, {"a.txt": "a\n"}, by=stage.bot)
    first = await forge.open_issue(IssueDraft("First", "one", ("review",), stage.owner))
    second = await forge.open_issue(IssueDraft("Second", "two"))
    await forge.edit_issue(first.number, "edited")
    await forge.edit_issue(second.number, "done", close=True)

    async def listed(**filters):
        return {(one.issue.body, one.is_open) for one in await forge.issues_by(stage.bot, **filters)}

    now, hour = datetime.now(UTC), timedelta(hours=1)
    assert await listed() == await listed(since=now - hour) == {("edited", True), ("done", False)}
    assert await listed(open_only=True) == {("edited", True)}
    assert await listed(since=now + hour) == set()
    assert [(seen.labels, seen.assignees) for seen in stage.issues()[1:]] == [
        (["review"], [stage.owner]),
        ([], []),
    ]
    assert first.url == stage.url(stage.issues()[1].subject)


async def test_a_refused_assignee_opens_no_issue(stage, forge):
    with pytest.raises(ForgehandError) as refusal:
        await forge.open_issue(IssueDraft("Title", "body", assignee="no-such-user"))
    assert refusal.value.category == "forge_refused"
    assert stage.issues() == []


async def test_gitea_refuses_an_assignee_who_cannot_see_the_repository(gitea):
    stage = GiteaStage(gitea, private=True)
    async with connect(stage.repo, stage.env, needs_token=True) as forge:
        with pytest.raises(ForgehandError) as refusal:
            await forge.open_issue(IssueDraft("Title", "body", assignee=stage.stranger))
    assert (refusal.value.category, stage.issues()) == ("forge_refused", [])


async def test_a_commit_takes_a_comment_or_else_a_status(stage, forge):
    sha = stage.push("main", {"a.txt": "a\n"})
    if isinstance(forge, CommitComments):
        posted = await forge.comment_on_commit(sha, "first")
        assert await forge.commit_comments(sha) == [posted]
        await forge.edit_commit_comment(sha, posted.id, "second")
    else:
        assert isinstance(forge, CommitStatuses)
        await forge.set_status(sha, "forgehand", "failure", "first", "")
        await forge.set_status(sha, "forgehand", "success", "second", "")
    assert stage.said_on_commit(sha) == ["second"]
