"""Issues and commit statuses. Gitea has no comments on commits."""

from collections.abc import Sequence
from datetime import datetime
from urllib.parse import quote

from forgehand.forges.gitea import translate
from forgehand.forges.gitea.client import READ_ISSUES, WRITE_CODE, WRITE_ISSUES, Client
from forgehand.forges.issues import CommitState, IssueDraft, ListedIssue
from forgehand.forges.records import Issue


class Issues(Client):
    async def issues_by(
        self, login: str, *, open_only: bool = False, since: datetime | None = None
    ) -> Sequence[ListedIssue]:
        query = {
            "created_by": login,
            "type": "issues",
            "state": "open" if open_only else "all",
            "limit": "50",
        }
        query |= {"since": since.isoformat(timespec="seconds")} if since else {}
        found = await self._api.pages(f"{self._root}/issues", needs=READ_ISSUES, params=query)
        return [ListedIssue(translate.issue(data), data["state"] == "open") for data in found]

    async def open_issue(self, draft: IssueDraft) -> Issue:
        wanted = {
            "title": draft.title,
            "body": draft.body,
            "labels": await self._label_ids(draft.labels) if draft.labels else [],
            "assignees": [draft.assignee] if draft.assignee else [],
        }
        return translate.issue(
            await self._api.call("POST", f"{self._root}/issues", wanted, needs=WRITE_ISSUES)
        )

    async def _label_ids(self, names: Sequence[str]) -> list[int]:
        labels = await self._api.pages(f"{self._root}/labels", needs=READ_ISSUES, params={"limit": 50})
        wanted = {name.casefold() for name in names}
        return [label["id"] for label in labels if label["name"].casefold() in wanted]

    async def edit_issue(self, number: int, body: str, *, close: bool = False) -> None:
        wanted = {"body": body} | ({"state": "closed"} if close else {})
        await self._api.call(
            "PATCH", f"{self._root}/issues/{number}", wanted, needs=WRITE_ISSUES, repeatable=True
        )

    async def set_status(self, sha: str, name: str, state: CommitState, description: str, url: str) -> None:
        wanted = {"context": name, "state": state, "description": description, "target_url": url}
        path = f"{self._root}/statuses/{quote(sha, safe='')}"
        await self._api.call("POST", path, wanted, needs=WRITE_CODE, repeatable=True)
