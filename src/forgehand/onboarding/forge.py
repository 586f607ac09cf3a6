"""Checks of what a forge's token may really do.

A forge checks a write's permission before its content. So each write here is one that cannot succeed, and
the way in which it is refused tells whether a real one would be allowed.
"""

from collections.abc import AsyncIterator, Awaitable, Mapping

import httpx2

from forgehand.failures import ForgehandError
from forgehand.forges.connect import connect
from forgehand.forges.forge import Forge
from forgehand.forges.http import ForgeError
from forgehand.forges.locate import URL_VARIABLES
from forgehand.forges.network import client_for
from forgehand.forges.records import Repo, RepoInfo, Subject
from forgehand.onboarding.checks import Check

_NO_SUCH_NUMBER = 2**31 - 1
_TO_PUSH = {
    "github": "the `contents: write` permission",
    "gitlab": "the `api` scope and the Developer role",
    "gitea": "the `write:repository` scope and write access",
    "forgejo": "the `write:repository` scope and write access",
}


async def token(repo: Repo | None, env: Mapping[str, str]) -> AsyncIterator[Check]:
    if repo is None:
        fix = f"Run this in a checkout. For a forge of your own, set one of {', '.join(URL_VARIABLES.values())}."
        yield Check("Token", "warning", "No `origin` remote is on a known forge, so no token was tried.", fix)
        return
    try:
        connection = connect(repo, env, needs_token=True)
    except ForgehandError as error:
        yield Check("Token", "warning", f"{error.message} Only posting from here needs one.", error.next_step)
        return
    async with connection as forge:
        yield Check("Token", "ok", f"acts as `{await forge.login()}` on {repo.url}")
        info = await forge.info()
        yield await _fetch(forge, env)
        # GitHub answers 404 first, and there the permission for pull requests covers their comments.
        if repo.kind != "github":
            nowhere = Subject(_NO_SUCH_NUMBER)
            yield await _write("Comments", forge.edit_comment(nowhere, str(_NO_SUCH_NUMBER), "?"), 404)
        # GitLab has one scope for every write.
        if repo.kind != "gitlab":
            into_itself = forge.open_pull(info.default_branch, info.default_branch, "?", "")
            yield await _write("Pull requests", into_itself, 422)
        yield await _push(forge, info, env)


async def _write(name: str, attempt: Awaitable[object], when_allowed: int) -> Check:
    try:
        await attempt
    except ForgeError as error:
        if error.status != when_allowed:
            return Check.of(name, error)
    return Check(name, "ok", "the token may write them")


async def _fetch(forge: Forge, env: Mapping[str, str]) -> Check:
    if await _git_allows(forge, "git-upload-pack", env):
        return Check("Fetching", "ok", "the token may read the code")
    fix = "Give the token read access to the repository's code."
    return Check("Fetching", "failed", "git would be refused.", fix)


async def _push(forge: Forge, info: RepoInfo, env: Mapping[str, str]) -> Check:
    # Gitea lets any reader begin a push, for the sake of AGit.
    if info.can_push is not False and await _git_allows(forge, "git-receive-pack", env):
        return Check("Pushing", "ok", "the token may push")
    fix = f"To let forgehand commit, give the token {_TO_PUSH[forge.repo.kind]}."
    return Check("Pushing", "warning", "The token may not push. Reviews work without that.", fix)


async def _git_allows(forge: Forge, service: str, env: Mapping[str, str]) -> bool:
    """The request with which git begins a fetch or a push, which only lists the branches."""
    url = httpx2.URL(f"{forge.repo.url}.git/info/refs", params={"service": service})
    headers = {"Authorization": await forge.git_authorization() or ""}
    try:
        async with client_for(url, env) as client, client.stream("GET", url, headers=headers) as reply:
            return reply.is_success
    except httpx2.RequestError as error:
        raise ForgehandError("forge_unavailable", f"git could not reach {forge.repo.url}: {error}") from error
