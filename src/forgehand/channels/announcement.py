"""A finished run, with what a reader elsewhere needs to know of its target."""

from collections.abc import Awaitable, Callable, Mapping
from hashlib import sha256

from forgehand.config.outputs import Author, TargetKind
from forgehand.forges.records import Repo
from forgehand.result import Record, Result

ReadFile = Callable[[str], Awaitable[bytes | None]]
"""A file at the reviewed revision, or None if there is no such file."""


class Announcement(Record):
    result: Result
    workspace: str
    trigger: str
    target_kind: TargetKind
    title: str
    url: str | None = None
    """The target's own page."""
    report_url: str | None = None
    """The run's page, which holds whatever a channel has no room for."""
    author: str | None = None
    author_email: str | None = None
    repo: Repo | None = None
    """None unless the code is on a forge."""
    revision: str | None = None
    branch: str | None = None
    """A push's problem issues are closed only by a review of the same branch, and never without one."""

    @property
    def source(self) -> str:
        """Tells this code from other code whose issues go to the same repository."""
        return self.repo.url if self.repo else self.trigger

    def person(self, authors: Mapping[str, Author]) -> Author:
        """The author's entry in the map, or an empty one."""
        known = {name.casefold(): entry for key, entry in authors.items() for name in (key, *entry.aliases)}
        names = (name.casefold() for name in (self.author, self.author_email) if name)
        return next((known[name] for name in names if name in known), Author())


def digest(*parts: object) -> str:
    return sha256(ascii(parts).encode()).hexdigest()[:32]
