"""What can be proved of a user's rights, though Gitea states them only to admins."""

from typing import Any
from urllib.parse import quote

from forgehand.forges.gitea.client import READ_CODE, READ_ORGANIZATION, Client
from forgehand.forges.records import Access, Association

_WRITING = ("write", "admin", "owner")


class Permissions(Client):
    async def access(self, login: str) -> Access:
        if login.lower() == self.repo.path.partition("/")[0].lower():
            return Access("owner", can_write=True)
        assignees = await self._if_allowed(f"{self._root}/assignees", needs=READ_CODE)
        if assignees is None:
            return Access(None, None)
        # Every writer can be assigned. In an organisation's repository, so can some readers.
        assignable = any(user["login"].lower() == login.lower() for user in assignees)
        collaborator = await self._exists(f"{self._root}/collaborators/{_part(login)}", needs=READ_CODE)
        owner = (await self._repository())["owner"]
        if _is_listed(owner, assignees):
            unrelated: Association | None = None if collaborator is None else "none"
            return Access("collaborator" if collaborator or assignable else unrelated, can_write=assignable)
        can_write = await self._assignee_can_write(owner["login"], login) if assignable else False
        if collaborator:
            return Access("collaborator", can_write)
        return Access("member" if assignable else await self._membership(owner["login"], login), can_write)

    async def in_team(self, login: str, team: str) -> bool | None:
        org, _, name = team.partition("/")
        path = f"/orgs/{_part(org)}/teams/search?q={_part(name)}&limit=50"
        found = await self._if_allowed(path, needs=READ_ORGANIZATION)
        for candidate in found["data"] if found else ():
            if candidate["name"].lower() == name.lower():
                path = f"/teams/{candidate['id']}/members/{_part(login)}"
                return await self._exists(path, needs=READ_ORGANIZATION)
        return None

    async def _assignee_can_write(self, org: str, login: str) -> bool | None:
        teams = await self._if_allowed(f"{self._root}/teams", needs=READ_CODE) or []
        writing = [team for team in teams if _writes(team)]
        if teams and writing == teams:
            return True
        # Even for an admin, `read` proves nothing: it is also said of some members of a writing team.
        path = f"{self._root}/collaborators/{_part(login)}/permission"
        stated = await self._if_allowed(path, needs=READ_CODE)
        if stated and stated["permission"] in _WRITING:
            return True
        answers = [await self.in_team(login, f"{org}/{team['name']}") for team in writing]
        if any(answers):
            return True
        return False if stated and teams and None not in answers else None

    async def _membership(self, org: str, login: str) -> Association | None:
        members = f"/orgs/{_part(org)}/members"
        if await self._exists(f"{members}/{_part(login)}", needs=READ_ORGANIZATION):
            return "member"
        # Only a member is told of those who keep their membership private.
        sees_all = await self._exists(f"{members}/{_part(await self.login())}", needs=READ_ORGANIZATION)
        return "none" if sees_all else None


def _is_listed(owner: Any, assignees: list[Any]) -> bool:
    """A person who owns a repository can be assigned; an organisation cannot."""
    return any(user["id"] == owner["id"] for user in assignees)


def _writes(team: Any) -> bool:
    units = team.get("units_map") or {}
    return team["permission"] in ("admin", "owner") or units.get("repo.code") in _WRITING


def _part(name: str) -> str:
    return quote(name, safe="")
