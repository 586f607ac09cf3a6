"""What a forge holds, as verifiers read it."""

from dataclasses import dataclass, field


@dataclass
class Comment:
    id: int
    author: str
    body: str
    path: str | None = None
    """With `line`, set for a comment on a line."""
    line: int | None = None
    on_old_side: bool = False


@dataclass
class Review:
    id: int
    author: str
    state: str
    """`APPROVED`, `REQUEST_CHANGES`, `COMMENT` or `PENDING`."""
    body: str
    comments: list[Comment]
    commit: str = ""
    dismissed: bool = False


@dataclass
class Issue:
    """With a `head` branch, a pull request."""

    number: int
    author: str
    title: str
    body: str
    head: str | None = None
    base: str = "main"
    comments: list[Comment] = field(default_factory=list)
    reviews: list[Review] = field(default_factory=list)
    merged: bool = False

    @property
    def line_comments(self) -> list[Comment]:
        return [comment for review in self.reviews for comment in review.comments]
