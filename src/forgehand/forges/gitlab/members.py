"""Roles, inherited ones and those through an invited group included."""

from forgehand.forges.gitlab.project import READ, Project, segment
from forgehand.forges.http import Api, ForgeError
from forgehand.forges.records import Access

GUEST, REPORTER, DEVELOPER, OWNER = 10, 20, 30, 50


async def access(project: Project, login: str) -> Access:
    level = await _level(project.api, project.path, login)
    if level is None:
        return Access(None, None)
    if level >= DEVELOPER:
        return Access("owner" if level >= OWNER else "member", True)
    # A guest of a private project may not read its code, and must not get it from forgehand.
    return Access("collaborator" if level >= REPORTER else "none", False)


async def in_group(api: Api, login: str, group: str) -> bool | None:
    level = await _level(api, f"/groups/{segment(group)}", login)
    return None if level is None else level >= GUEST


async def _level(api: Api, source: str, login: str) -> int | None:
    try:
        found = await api.pages(f"{source}/members/all", needs=READ, params={"query": login, "per_page": 100})
    except ForgeError as error:
        if error.category != "token_permissions":
            raise
        return None
    # The query also matches parts of usernames, and display names, which anyone can choose.
    levels = (
        member["access_level"]
        for member in found
        if member["username"].lower() == login.lower()
        and member["state"] == member.get("membership_state", "active") == "active"
    )
    return max(levels, default=0)
