"""The seam between policy and the forges. An adapter translates; it decides nothing."""

from collections.abc import Sequence
from typing import Protocol

from forgehand.forges.issues import Tracker
from forgehand.forges.records import (
    Access,
    Capabilities,
    CheckProgress,
    Comment,
    FailedCheck,
    Feedback,
    Issue,
    PullRequest,
    Repo,
    RepoInfo,
    Review,
    ReviewDraft,
    Subject,
    Submitted,
    Thread,
)


class Repository(Protocol):
    repo: Repo
    capabilities: Capabilities

    async def login(self) -> str:
        """The account that the token acts as, spelt as comments give their author. Asked at most once."""

    async def git_authorization(self) -> str | None:
        """The `Authorization` header for git at `repo.url`, or None without a token."""

    async def info(self) -> RepoInfo: ...

    async def read_file(self, path: str, revision: str | None = None) -> bytes | None:
        """A file at a revision, by default the default branch. None if the file is absent.

        An unreadable repository is an error, never an absent file.
        """

    async def is_protected(self, branch: str) -> bool: ...

    async def access(self, login: str) -> Access: ...

    async def in_team(self, login: str, team: str) -> bool | None:
        """Whether a user belongs to `org/team`. None if the forge will not say."""

    def file_url(self, revision: str, path: str, line: int) -> str: ...


class Conversation(Protocol):
    async def issue(self, number: int) -> Issue: ...

    async def comments(self, subject: Subject) -> Sequence[Comment]:
        """Comments that are on no line, oldest first."""

    async def post_comment(self, subject: Subject, body: str) -> Comment: ...

    async def edit_comment(self, subject: Subject, comment_id: str, body: str) -> None: ...

    async def delete_comment(self, subject: Subject, comment_id: str) -> None: ...

    async def acknowledge(
        self, subject: Subject, comment_id: str | None = None, *, inline: bool = False
    ) -> None:
        """Put an eyes reaction on a comment, or on the subject itself."""


class Reviewing(Protocol):
    async def pull(self, number: int) -> PullRequest: ...

    async def feedback(self, number: int) -> Feedback: ...

    async def submit_review(self, pull: PullRequest, draft: ReviewDraft) -> Submitted:
        """Publish a review of `pull.head_sha`, and nothing that an earlier attempt left pending."""

    async def withdraw(self, pull: PullRequest, review: Review, reason: str) -> bool:
        """Make one's own approval or request for changes stop counting. False if the forge refuses."""

    async def edit_inline(self, number: int, thread: Thread, body: str) -> None:
        """Rewrite a conversation's first comment."""

    async def reply(self, pull: PullRequest, thread: Thread, body: str) -> Comment:
        """Without `capabilities.replies`, a new comment on the same line."""

    async def resolve(self, number: int, thread: Thread) -> None:
        """Only with `capabilities.resolves`."""


class Authoring(Protocol):
    async def find_pull(self, head_branch: str) -> PullRequest | None:
        """The open pull request from this branch of the repository itself."""

    async def open_pull(self, head_branch: str, base_branch: str, title: str, body: str) -> PullRequest: ...

    async def check_progress(self, sha: str) -> CheckProgress:
        """Of all the commit's checks together, whether they pass or fail."""

    async def failed_checks(self, sha: str) -> Sequence[FailedCheck]: ...


class Forge(Repository, Conversation, Reviewing, Authoring, Tracker, Protocol):
    """One repository on one forge. Every refusal is a ForgehandError that names its fix.

    A write is sent again only when the forge is known not to have taken it. Otherwise the error's
    category is `forge_unavailable`, and the caller reads before it writes again.
    """
