"""The fakes serve real git, and notice a request or a reply that the forge's description rules out."""

import asyncio
import os
import subprocess

import httpx2
import pytest

from forgehand.forges.connect import connect
from tests.support.drafts import BASE, HEAD
from tests.support.fakes.server import Response
from tests.support.github import description
from tests.support.github.stage import ROUTES

BODY = {"body": "x"}


@pytest.fixture(params=["github", "gitlab"])
def fake(request):
    return request.getfixturevalue(f"{request.param}_stage")


async def test_git_needs_the_token_and_a_push_moves_the_head_unless_it_is_protected(fake, tmp_path):
    subject = fake.open_pull(BASE, HEAD)
    fake.protect("main")
    fake.private = True

    async def git(*args, header=""):
        options = ["-c", f"http.extraHeader={header}", "-c", "user.name=A", "-c", "user.email=a@example.com"]
        env = {"PATH": os.environ["PATH"], "GIT_TERMINAL_PROMPT": "0"}
        return await asyncio.to_thread(
            subprocess.run, ["git", *options, *args], cwd=tmp_path, env=env, capture_output=True, text=True
        )

    async with connect(fake.repo, fake.env, needs_token=True) as forge:
        header = f"Authorization: {await forge.git_authorization()}"
        clone = ("clone", "--branch=change", f"{fake.repo.url}.git", ".")
        assert (await git(*clone)).returncode
        assert not (await git(*clone, header=header)).returncode
        (tmp_path / "large").write_bytes(os.urandom(2**21))
        await git("add", "large")
        await git("commit", "--message=More")
        assert not (await git("push", "origin", "HEAD", header=header)).returncode
        pull = await forge.pull(subject.number)

    assert pull.head_sha == (await git("rev-parse", "HEAD")).stdout.strip() == fake.git.resolve(pull.head_ref)
    assert "protected branch" in (await git("push", "origin", "HEAD:main", header=header)).stderr.lower()
    assert fake.head("main") == pull.base_sha


@pytest.mark.parametrize(
    ("kind", "path", "request_body", "complaint"),
    [
        ("github", "v3/repos/owner/project/pulls/1/reviews", {"event": "APPROVED"}, "is not one of"),
        ("github", "v3/repos/owner/project/issues/1/comments", {**BODY, "note": "x"}, "not described"),
        ("github", "v3/repos/owner/project/issues/1/comments?limit=1", BODY, "not a parameter"),
        ("github", "graphql", {"query": "{ viewer { username } }"}, "Cannot query field"),
        ("gitlab", "v4/projects/1/merge_requests/1/notes", {"note": "x"}, "but takes"),
        ("gitlab", "v4/projects/org/team/sub/app/merge_requests/1/notes", BODY, "has no POST"),
    ],
)
def test_a_request_that_does_not_fit_is_recorded(request, kind, path, request_body, complaint):
    fake = request.getfixturevalue(f"{kind}_stage")
    headers = {"Authorization": f"Bearer {fake.env[f'{kind.upper()}_TOKEN']}"}
    httpx2.post(f"{fake.repo.server}/api/{path}", json=request_body, headers=headers, trust_env=False)
    assert complaint in fake.mismatches.pop()


@pytest.mark.parametrize(
    ("reply", "complaint"),
    [
        (Response(200, {"id": "7"}), "not valid under"),
        (Response(200, {"username": "x"}), "not described"),
        (Response(201, {"login": "x"}), "not a described status"),
    ],
)
def test_a_reply_that_does_not_fit_githubs_description_is_refused(reply, complaint):
    route = next(route for route in ROUTES if route.template == "/user")
    with pytest.raises(Exception, match=complaint):
        description.checked_reply(route, reply)
