import os

import pytest

from forgehand.onboarding.checks import examine
from forgehand.onboarding.doctor import examinations
from forgehand.secrets.host import Redactor
from tests.support.gitlab.model import Token
from tests.support.model import Reply
from tests.support.reviews import configuration


@pytest.fixture
def doctor(model, tmp_path):
    async def run(name, env=None, repo=None, **settings):
        env = {"PATH": os.environ["PATH"], "FORGEHAND_HOME": str(tmp_path)} | model.env | (env or {})
        chosen = examinations(env, configuration(**settings), repo, Redactor(env))[name]
        checks = await examine({name: chosen})
        assert all(check.fix for check in checks if check.status in ("failed", "warning"))
        return {check.name: check for check in checks}

    return run


def statuses(checks):
    return {name: check.status for name, check in checks.items() if check.status != "ok"}


def test_the_command_passes_and_then_fails_with_a_fix(cli, repo, model, github_stage):
    repo.git("remote", "add", "origin", f"{github_stage.repo.url}.git")
    env = model.env | github_stage.env
    ran = cli("doctor", "--json", cwd=repo.path, env=env)
    passed = {check["name"] for check in ran.json["checks"] if check["status"] == "ok"}
    assert (ran.code, ran.json["ok"]) == (0, True)
    assert passed >= {"git", "Settings", "Model", "Token", "Pull requests", "Pushing"}

    repo.write({".forgehand.yml": "modle: none\n"})
    ran = cli("doctor", cwd=repo.path, env=env)
    assert (ran.code, "modle" in ran.out, "Fix:" in ran.out, len(model.requests)) == (1, True, True, 1)


async def test_a_key_is_tried_with_one_tiny_request(doctor, model):
    assert (await doctor("Model"))["Model"].status == "ok"
    [request] = model.requests
    assert request.tokens < 200
    assert request.body["max_tokens"] <= 256
    model.answer = lambda request: Reply("Incorrect API key", status=401)
    refused = (await doctor("Model"))["Model"]
    assert (refused.status, "OPENAI_API_KEY" in refused.detail) == ("failed", True)


async def test_no_model_fails_unless_it_is_meant(doctor):
    assert statuses(await doctor("Model", {"OPENAI_API_KEY": ""}, model=None)) == {"Model": "failed"}
    assert statuses(await doctor("Model", model="none")) == {}


async def test_missing_and_old_programs(doctor, tmp_path):
    bare = {"PATH": str(tmp_path)}
    assert statuses(await doctor("git", bare)) == {"git": "failed"}
    assert statuses(await doctor("Sandbox", bare)) == {"Sandbox": "warning"}
    assert statuses(await doctor("Sandbox", bare, sandbox={"kind": "docker"})) == {"Sandbox": "failed"}
    (tmp_path / "git").write_text("#!/bin/sh\necho git version 2.9.5\n")
    (tmp_path / "git").chmod(0o755)
    assert (await doctor("git", bare))["git"].detail == "2.9.5 is too old."


async def test_what_a_gitea_token_may_do_is_found_without_leaving_a_trace(doctor, gitea, gitea_stage):
    stage = gitea_stage

    async def tried(token):
        return statuses(await doctor("Token", stage.env | {"GITEA_TOKEN": token}, stage.repo))

    assert await tried(gitea.new_token("bot", "read:user", "write:issue", "write:repository")) == {}
    assert await tried(gitea.new_token("bot", "read:user", "read:issue", "read:repository")) == {
        "Comments": "failed",
        "Pull requests": "failed",
        "Pushing": "warning",
    }
    assert await tried(gitea.tokens["stranger"]) == {"Pushing": "warning"}
    assert await tried("a-webhook-secret") == {"Token": "failed"}
    assert await tried("") == {"Token": "warning"}
    assert stage.api("GET", "/issues?state=all") == []


async def test_a_github_token_that_only_reads(doctor, github_stage):
    github_stage.use_workflow_token(contents="read", pull_requests="read", metadata="read")
    checks = await doctor("Token", github_stage.env, github_stage.repo)
    assert statuses(checks) == {"Pull requests": "failed", "Pushing": "warning"}
    assert "pull-requests: write" in checks["Pull requests"].fix


async def test_gitlab_tokens(doctor, gitlab_stage):
    stage = gitlab_stage
    assert statuses(await doctor("Token", stage.env, stage.repo)) == {}
    reader = {"GITLAB_TOKEN": stage.issue_token(Token(stage.bot, ("read_api",)))}
    assert set(statuses(await doctor("Token", stage.env | reader, stage.repo))) == {"Comments", "Pushing"}
    assert stage.items == {}
