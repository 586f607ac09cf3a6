"""Issues that forgehand keeps, and what it can say on a commit."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Protocol, runtime_checkable

from forgehand.forges.records import Comment, Issue

CommitState = Literal["success", "failure", "error"]


@dataclass(frozen=True, slots=True)
class ListedIssue:
    issue: Issue
    is_open: bool


@dataclass(frozen=True, slots=True)
class IssueDraft:
    title: str
    body: str
    labels: tuple[str, ...] = ()
    """Gitea leaves out those that do not exist."""
    assignee: str | None = None


class Tracker(Protocol):
    async def issues_by(
        self, login: str, *, open_only: bool = False, since: datetime | None = None
    ) -> Sequence[ListedIssue]:
        """The issues that an account opened, without pull requests. `since` is their last change."""

    async def open_issue(self, draft: IssueDraft) -> Issue:
        """An assignee that the forge will not take is `forge_refused`, and then no issue is opened."""

    async def edit_issue(self, number: int, body: str, *, close: bool = False) -> None: ...


@runtime_checkable
class CommitComments(Protocol):
    async def commit_comments(self, sha: str) -> Sequence[Comment]: ...

    async def comment_on_commit(self, sha: str, body: str) -> Comment: ...

    async def edit_commit_comment(self, sha: str, comment_id: str, body: str) -> None: ...


@runtime_checkable
class CommitStatuses(Protocol):
    """For a forge whose commits take no comments."""

    async def set_status(self, sha: str, name: str, state: CommitState, description: str, url: str) -> None:
        """Replaces the commit's status of this name."""
