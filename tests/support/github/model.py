"""What the fake GitHub holds."""

from dataclasses import dataclass, field

from forgehand.forges.records import Subject

EVERYTHING = {
    **dict.fromkeys(("contents", "issues", "pull_requests"), "write"),
    **dict.fromkeys(("actions", "checks", "members", "statuses"), "read"),
}


@dataclass
class Token:
    login: str
    permissions: dict[str, str]
    expires: float = float("inf")
    repositories: list[str] | None = None

    def allows(self, need: str) -> bool:
        name, level = need.split(":")
        return name == "metadata" or self.permissions.get(name) in (level, "write")


@dataclass
class App:
    id: str
    slug: str
    public_key: bytes
    permissions: dict[str, str]
    installed: bool = True
    token_seconds: int = 3600


@dataclass
class Remark:
    """A comment, on a line or on none."""

    id: str
    subject: Subject
    author: str
    body: str
    review: "Review | None" = None
    thread: "Thread | None" = None


@dataclass
class Review:
    id: str
    subject: Subject
    author: str
    state: str
    body: str
    commit: str
    dismissed: bool = False


@dataclass(eq=False)
class Thread:
    id: str
    subject: Subject
    path: str
    side: str
    start_line: int | None
    line: int
    hunk: str
    resolved_by: str | None = None
    outdated: bool = False
    comments: list[Remark] = field(default_factory=list, repr=False)
