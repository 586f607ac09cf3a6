"""`forgehand mcp`, through the MCP library's own client."""

import json

import pytest
from mcp import Client, StdioServerParameters

from tests.support.cli import COMMAND
from tests.support.reviews import AFTER, BEFORE, claim, finds


def editor(cli, env, cwd):
    arguments = ["mcp", "--model", "openai/gpt-4.1"]
    return Client(StdioServerParameters(command=COMMAND, args=arguments, env=cli.env | env, cwd=cwd))


async def ask(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    return result.is_error, json.loads(result.content[0].text)


async def test_an_editor_gets_a_review_and_reads_it_again(cli, repo, model):
    repo.commit(
        "Start", {"stats.py": BEFORE, "forgehand/__init__.py": "raise SystemExit('the checkout ran')"}
    )
    repo.commit("Change", {"stats.py": AFTER})
    model.answer = finds(claim())
    async with editor(cli, model.env, cli.cwd) as client:
        where = {"directory": str(repo.path), "base": "HEAD~1", "head": "HEAD"}
        failed, review = await ask(client, "review", **where, focus="https://example.com --post")
        assert (failed, review["verdict"], review["model"]) == (False, "request_changes", "openai/gpt-4.1")
        assert "https://example.com --post" in model.requests[0].text
        assert [run["id"] for run in (await ask(client, "list_runs"))[1]["runs"]] == [review["id"]]
        assert (await ask(client, "view_run"))[1]["findings"] == review["findings"]
        failed, error = await ask(client, "view_run", run="absent")
        assert (failed, error["schema"]) == (True, "forgehand.command-error.v1")
        for wrong in ({"post": True}, {"directory": "/no/such/folder"}):
            assert (await client.call_tool("review", wrong)).is_error


@pytest.mark.parametrize("stage", ["gitea"], indirect=True)
async def test_a_pull_request_gets_a_review_only_when_posting_is_asked_for(cli, stage, model):
    pull = stage.open_pull({"stats.py": BEFORE}, {"stats.py": AFTER})
    model.answer = finds(claim())
    async with editor(cli, model.env | stage.env, cli.cwd) as client:
        assert (await ask(client, "review", pull_request=stage.url(pull)))[1]["verdict"] == "request_changes"
        assert not stage.comments(pull) + stage.reviews(pull)
        await ask(client, "post_review", pull_request=stage.url(pull))
    assert len(stage.inline_comments(pull)) == 1
