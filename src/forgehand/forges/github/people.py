"""What GitHub will say of a user's standing."""

from urllib.parse import quote

from forgehand.forges.github.client import READ_METADATA
from forgehand.forges.http import Api, ForgeError
from forgehand.forges.records import Access, Association, Repo

_READ_MEMBERS = "the `members: read` permission, or the `read:org` scope"


async def access(api: Api, repo: Repo, login: str, stated: Association | None) -> Access:
    """`stated` is the association that a pull request gave for this user, which saves asking."""
    owner, user = repo.path.partition("/")[0], quote(login, safe="")
    if login.lower() == owner.lower():
        return Access("owner", True)
    collaborator = f"/repos/{quote(repo.path)}/collaborators/{user}"
    try:
        level = await api.get(f"{collaborator}/permission", needs=READ_METADATA)
    except ForgeError as error:
        if error.category != "token_permissions":
            raise
        return Access("none", False) if "is not a user" in error.reason else Access(stated, None)
    can_write = level["permission"] in ("admin", "write")
    if stated == "member" or (not stated and await _exists(api, f"/orgs/{quote(owner)}/members/{user}")):
        return Access("member", can_write)
    # Anyone may read a public repository, so that permission proves nothing.
    if can_write or (not stated and level["permission"] == "read" and await _exists(api, collaborator)):
        return Access("collaborator", can_write)
    return Access(stated or "none", False)


async def in_team(api: Api, login: str, team: str) -> bool | None:
    organisation, _, slug = team.partition("/")
    path = f"/orgs/{quote(organisation, safe='')}/teams/{quote(slug, safe='')}"
    try:
        membership = await api.get(f"{path}/memberships/{quote(login, safe='')}", needs=_READ_MEMBERS)
    except ForgeError as error:
        if error.category != "token_permissions":
            raise
        # 404 also answers for a team that is hidden from this token.
        return False if error.status == 404 and await _exists(api, path) else None
    return bool(membership["state"] == "active")


async def _exists(api: Api, path: str) -> bool:
    try:
        await api.send("GET", path, needs=_READ_MEMBERS)
    except ForgeError as error:
        if error.category != "token_permissions":
            raise
        return False
    return True
