"""Issues, and comments on commits."""

from collections.abc import Sequence
from datetime import UTC, datetime
from urllib.parse import quote

from forgehand.forges.github import translate
from forgehand.forges.github.client import READ_CONTENTS
from forgehand.forges.http import Api
from forgehand.forges.issues import IssueDraft, ListedIssue
from forgehand.forges.records import Comment, Issue

_ISSUES = "the `issues: write` permission"
_WRITE_CONTENTS = "the `contents: write` permission"


class Issues:
    _api: Api
    _path: str

    async def issues_by(
        self, login: str, *, open_only: bool = False, since: datetime | None = None
    ) -> Sequence[ListedIssue]:
        query = {"creator": login, "state": "open" if open_only else "all", "per_page": "100"}
        query |= {"since": f"{since.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"} if since else {}
        found = await self._api.pages(f"{self._path}/issues", needs=_ISSUES, params=query)
        issues = (document for document in found if "pull_request" not in document)
        return [ListedIssue(translate.issue(document), document["state"] == "open") for document in issues]

    async def open_issue(self, draft: IssueDraft) -> Issue:
        assignees = [draft.assignee] if draft.assignee else []
        request = {"title": draft.title, "body": draft.body, "labels": draft.labels, "assignees": assignees}
        return translate.issue(await self._api.call("POST", f"{self._path}/issues", request, needs=_ISSUES))

    async def edit_issue(self, number: int, body: str, *, close: bool = False) -> None:
        request = {"body": body} | ({"state": "closed", "state_reason": "completed"} if close else {})
        await self._api.call(
            "PATCH", f"{self._path}/issues/{number}", request, needs=_ISSUES, repeatable=True
        )

    async def commit_comments(self, sha: str) -> Sequence[Comment]:
        found = await self._api.pages(self._on_commit(sha), needs=READ_CONTENTS, params={"per_page": 100})
        return [translate.comment(document) for document in found]

    async def comment_on_commit(self, sha: str, body: str) -> Comment:
        document = await self._api.call("POST", self._on_commit(sha), {"body": body}, needs=_WRITE_CONTENTS)
        return translate.comment(document)

    async def edit_commit_comment(self, sha: str, comment_id: str, body: str) -> None:
        path = f"{self._path}/comments/{comment_id}"
        await self._api.call("PATCH", path, {"body": body}, needs=_WRITE_CONTENTS, repeatable=True)

    def _on_commit(self, sha: str) -> str:
        return f"{self._path}/commits/{quote(sha, safe='')}/comments"
