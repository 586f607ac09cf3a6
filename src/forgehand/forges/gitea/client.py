"""What every part of the Gitea adapter shares: the repository's API, and who is calling it."""

import asyncio
from typing import Any
from urllib.parse import quote

from forgehand.forges.http import Api, ForgeError
from forgehand.forges.records import Repo

READ_CODE = "the `read:repository` scope"
WRITE_CODE = "the `write:repository` scope"
READ_ISSUES = "the `read:issue` scope"
WRITE_ISSUES = "the `write:issue` scope"
READ_ORGANIZATION = "the `read:organization` scope"


class Client:
    def __init__(self, repo: Repo, api: Api) -> None:
        self.repo = repo
        self._api = api
        self._root = f"/repos/{quote(repo.path)}"
        self._answers: dict[str, Any] = {}
        self._asking = asyncio.Lock()

    async def login(self) -> str:
        # A workflow token has no scopes, and is answered with the built-in Actions user.
        return str((await self._once("/user", needs="the `read:user` scope"))["login"])

    async def _repository(self) -> Any:
        return await self._once(self._root, needs=READ_CODE)

    async def _once(self, path: str, *, needs: str) -> Any:
        async with self._asking:
            if path not in self._answers:
                self._answers[path] = await self._api.get(path, needs=needs)
        return self._answers[path]

    async def _whole_list(self, path: str, *, needs: str) -> list[Any]:
        """Oldest first. Asked for no page, Gitea sends it all, but its total may count hidden rows."""
        by_id = {item["id"]: item for item in await self._api.pages(path, needs=needs)}
        return [by_id[key] for key in sorted(by_id)]

    async def _if_allowed(self, path: str, *, needs: str) -> Any:
        try:
            return await self._api.get(path, needs=needs)
        except ForgeError as error:
            if error.status in (401, 403, 404, 405):
                return None
            raise

    async def _exists(self, path: str, *, needs: str) -> bool | None:
        """None if this caller may not ask."""
        try:
            await self._api.get(path, needs=needs)
        except ForgeError as error:
            if error.status in (404, 422):
                return False
            if error.status in (401, 403):
                return None
            raise
        return True
