"""The workflow token, personal tokens and GitHub Apps."""

import asyncio
import base64
import subprocess
import sys

import pytest

from forgehand.failures import ForgehandError
from forgehand.forges.connect import connect
from forgehand.forges.github.forge import GitHub
from forgehand.forges.records import ReviewDraft
from tests.support.drafts import BASE, HEAD, added, on
from tests.support.github.model import Token
from tests.support.stage import Note


@pytest.fixture
def hub(github_stage):
    return github_stage


def opened(hub):
    return connect(hub.repo, hub.env, needs_token=True)


def installation_tokens(hub):
    return {text: token for text, token in hub.tokens.items() if text.startswith("ghs_")}


@pytest.mark.parametrize("identity", ["use_workflow_token", "use_app"])
async def test_a_bot_has_one_name_everywhere_and_a_user_of_that_name_another(hub, identity):
    getattr(hub, identity)()
    namesake = hub.bot.removesuffix("[bot]")
    subject = hub.open_pull(BASE, HEAD)
    async with opened(hub) as forge:
        pull = await forge.pull(subject.number)
        await forge.submit_review(pull, ReviewDraft("comment", "Notes.", (on(added(9), "Why?"),)))
        hub.reply(subject, hub.inline_comments(subject)[0].id, "Because.", by=namesake)
        feedback = await forge.feedback(pull.number)
        assert await forge.login() == hub.bot == feedback.reviews[0].author
        assert [comment.author for comment in feedback.threads[0].comments] == [hub.bot, namesake]

        await forge.resolve(pull.number, feedback.threads[0])
        assert (await forge.feedback(pull.number)).threads[0].resolved_by is not None
    assert "GET /api/v3/user" not in hub.requests()


async def test_an_installation_token_of_an_unknown_form_still_finds_its_name(hub):
    hub.env["GITHUB_TOKEN"] = hub.issue_token("v1.", Token("other[bot]", {}))
    async with opened(hub) as forge:
        assert await forge.login() == "other[bot]"


async def test_a_missing_permission_is_named(hub):
    hub.use_workflow_token(contents="read", pull_requests="write")
    subject, issue = hub.open_pull(BASE, HEAD), hub.open_issue("Broken")
    hub.review(subject, "comment", "", [Note("app.py", 9, "Why?")])
    async with opened(hub) as forge:
        [thread] = (await forge.feedback(subject.number)).threads
        for call, permission in (
            (forge.post_comment(issue, "Hello."), "issues: write"),
            (forge.resolve(subject.number, thread), "contents: write"),
            (forge.failed_checks("abc"), "checks: read"),
        ):
            with pytest.raises(ForgehandError, match=permission) as raised:
                await call
            assert raised.value.category == "token_permissions"


async def test_the_setting_that_stops_actions_from_opening_a_pull_request_is_named(hub):
    hub.use_workflow_token()
    hub.push("fix", HEAD)
    async with opened(hub) as forge:
        assert (await forge.info()).can_push is None
        with pytest.raises(ForgehandError) as raised:
            await forge.open_pull("fix", "main", "Fix", "")
    assert "Allow GitHub Actions to create" in raised.value.next_step


async def test_an_app_gets_one_token_for_this_repository_alone(hub):
    hub.use_app(contents="read")
    hub.env["GITHUB_TOKEN"] = "passed over"
    async with opened(hub) as forge:
        info, header, _ = await asyncio.gather(forge.info(), forge.git_authorization(), forge.login())
    [(text, token)] = installation_tokens(hub).items()
    assert (token.repositories, info.can_push) == (["project"], False)
    assert base64.b64decode(header.removeprefix("Basic ")).decode() == f"x-access-token:{text}"


async def test_an_apps_token_is_renewed_before_it_expires(hub):
    hub.use_app()
    hub.app.token_seconds = 300
    async with opened(hub) as forge:
        expiring = await forge.git_authorization()
        hub.app.token_seconds = 3600
        assert expiring != await forge.git_authorization() == await forge.git_authorization()
    assert len(installation_tokens(hub)) == 2
    assert sum(request.endswith("/installation") for request in hub.requests()) == 1


@pytest.mark.parametrize("line_end", ["\r\n", "\\n"])
async def test_an_apps_key_works_however_it_was_stored(hub, line_end):
    hub.use_app()
    hub.env["FORGEHAND_APP_PRIVATE_KEY"] = "\ufeff" + hub.env["FORGEHAND_APP_PRIVATE_KEY"].replace(
        "\n", line_end
    )
    async with opened(hub) as forge:
        assert await forge.login() == hub.bot


@pytest.mark.parametrize(
    ("setting", "category", "words"),
    [
        ({"FORGEHAND_APP_PRIVATE_KEY": "key.pem"}, "forge_auth", "whole content of the .pem file"),
        ({"FORGEHAND_APP_PRIVATE_KEY": ""}, "missing_host_secret", "FORGEHAND_APP_PRIVATE_KEY is empty"),
        ({"FORGEHAND_APP_ID": "999"}, "forge_auth", "FORGEHAND_APP_ID"),
        ({}, "token_permissions", "Install the App on owner/project"),
    ],
)
async def test_a_fault_in_an_apps_set_up_names_its_fix(hub, setting, category, words):
    hub.use_app()
    hub.app.installed = False
    with pytest.raises(ForgehandError) as raised:
        async with GitHub.open(hub.repo, None, hub.env | setting) as forge:
            await forge.info()
    assert raised.value.category == category
    assert words in raised.value.message + raised.value.next_step


async def test_an_app_that_is_not_installed_is_not_taken_for_an_answer(hub):
    hub.use_app()
    hub.app.installed = False
    async with opened(hub) as forge:
        for call in (forge.access(hub.stranger), forge.in_team(hub.owner, "org/core")):
            with pytest.raises(ForgehandError, match="installed"):
                await call


async def test_an_app_signs_nothing_for_another_server(hub):
    hub.use_app()
    async with GitHub.open(hub.repo, None, hub.env | {"GITHUB_SERVER_URL": "http://127.0.0.1:1"}) as forge:
        await forge.info()
    assert hub.requests() == ["GET /api/v3/repos/owner/project"]


def test_the_signing_libraries_are_loaded_only_for_an_app():
    script = "import sys, forgehand.forges.github.forge; print({'gidgethub', 'jwt'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
