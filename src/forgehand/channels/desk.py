"""The forge that a channel writes to, and the code that was reviewed, which may be elsewhere."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from datetime import datetime

from forgehand.channels.account import forge_env, target_repo
from forgehand.channels.announcement import ReadFile
from forgehand.channels.dialects import Plain
from forgehand.channels.errand import Errand
from forgehand.channels.owners import owners, read_codeowners
from forgehand.failures import ForgehandError
from forgehand.forges.connect import connect
from forgehand.forges.forge import Forge
from forgehand.forges.issues import IssueDraft, ListedIssue
from forgehand.forges.records import Issue
from forgehand.publish.invisible import strip_invisible
from forgehand.publish.sanitize import shorten
from forgehand.result import Finding

_TITLE_CHARACTERS = 200
_OWNERS_TRIED = 5
_ROOM_TO_CLOSE = 500


@dataclass(slots=True)
class Desk:
    errand: Errand
    forge: Forge
    source: Forge | None
    """None for code that is on no forge."""
    _codeowners: str | None = None

    @property
    def read_reviewed(self) -> ReadFile | None:
        source, revision = self.source, self.errand.announcement.revision
        return (
            (lambda path: source.read_file(path, revision)) if source and revision else self.errand.read_file
        )

    def link(self, finding: Finding) -> str | None:
        revision = self.errand.announcement.revision
        if self.source and revision and finding.side == "new":
            return self.source.file_url(revision, finding.path, finding.line)
        return None

    def marked(self, marker: str, text: str) -> str:
        return f"{marker}\n\n{shorten(text, self.forge.capabilities.max_body - len(marker) - _ROOM_TO_CLOSE)}"

    async def own_issues(
        self, *, open_only: bool = False, since: datetime | None = None
    ) -> list[ListedIssue]:
        """Oldest first. Anyone can write a marker, so it counts only here."""
        login = await self.forge.login()
        found = await self.forge.issues_by(login, open_only=open_only, since=since)
        return sorted((one for one in found if one.issue.author == login), key=lambda one: one.issue.number)

    async def open_issue(self, title: str, body: str, path: str | None) -> Issue:
        """Assigned as it is opened, so that a crash cannot come between the two."""
        title = Plain().finish(" ".join(strip_invisible(title).split()))[:_TITLE_CHARACTERS]
        draft = IssueDraft(title, body, self.errand.channel.labels)
        async for login in self._assignees(path):
            try:
                return await self.forge.open_issue(replace(draft, assignee=login))
            except ForgehandError as error:
                if error.category != "forge_refused":
                    raise
        return await self.forge.open_issue(draft)

    async def _assignees(self, path: str | None) -> AsyncIterator[str]:
        # The same name on another system may be another person's.
        same_logins = self.source and self.source.repo.server == self.forge.repo.server
        author = self.errand.person.forge or (self.errand.announcement.author if same_logins else None)
        for role in self.errand.channel.assign:
            if role == "author" and author:
                yield author
            if role == "owner" and path and (same_logins or not self.source):
                for login in await self._owners(path):
                    yield login

    async def _owners(self, path: str) -> Sequence[str]:
        """By the default branch, so that a change cannot name its own."""
        read, kind = self.source.read_file if self.source else self.errand.read_file, self.forge.repo.kind
        if self._codeowners is None:
            self._codeowners = await read_codeowners(read, kind) if read else ""
        return (await asyncio.to_thread(owners, self._codeowners, path, kind))[:_OWNERS_TRIED]


@asynccontextmanager
async def open_desk(errand: Errand) -> AsyncIterator[Desk]:
    repo, reviewed = target_repo(errand), errand.announcement.repo
    async with AsyncExitStack() as stack:
        env = forge_env(errand.channel, repo, errand.env)
        forge = await stack.enter_async_context(connect(repo, env, needs_token=True))
        source = forge if reviewed == repo else None
        if reviewed and not source:
            source = await stack.enter_async_context(connect(reviewed, errand.env, needs_token=False))
        yield Desk(errand, forge, source)
