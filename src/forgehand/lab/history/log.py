"""A branch's commits, read once, and found again by id or by the number of a pull request."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

from forgehand.vcs.git import Git

MAX_COMMITS = 200_000
_MAX_MESSAGE = 8_000
_OWN_NUMBER = re.compile(
    r"\AMerge pull request #(\d+)|\AMerged PR (\d+)|\A[^\n]*\(#(\d+)\)(?: from \S+ into \S+)?$"
    r"|^(?:Reviewed-on|PR-URL|Pull-Request): \S*(?:/pulls?/|#)(\d+)"
    r"|^See merge request \S*(!\d+)|\A[^\n]*\((!\d+)\)$",
    re.MULTILINE,
)


class Commit(NamedTuple):
    id: str
    parents: tuple[str, ...]
    time: int
    message: str
    depth: int
    """Its place in the log. An ancestor's is greater."""

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]


class Log:
    def __init__(self, commits: Sequence[Commit]) -> None:
        """Newest first, and no parent before its children."""
        self.commits = commits
        self.by_id = {commit.id: commit for commit in commits}
        self._ids = sorted(self.by_id)
        self.mainline = list(self._first_parents())
        self.landing = self._landings()
        """For each commit's id, the commit of the mainline that brought it in."""
        # The oldest wins, as a backport or a revert repeats the number.
        self._pulls = {
            number: commit for commit in commits if (number := _own_number(commit.message)) is not None
        }

    @classmethod
    def read(cls, git: Git, tip: str) -> Self:
        options = ("--date-order", "--no-commit-header", "--encoding=UTF-8", f"--max-count={MAX_COMMITS}")
        output = git.text("rev-list", *options, "--format=%H %ct %P%n%B%x00", tip, "--")
        commits = []
        for depth, record in enumerate(output.split("\0")[:-1]):
            header, _, message = record.lstrip().partition("\n")
            name, time, *parents = header.split()
            text = message[:_MAX_MESSAGE].replace("\r\n", "\n").strip()
            commits.append(Commit(name, tuple(parents), int(time), text, depth))
        return cls(commits)

    def commit(self, prefix: str) -> Commit | None:
        at = bisect_left(self._ids, prefix)
        found = [name for name in self._ids[at : at + 2] if name.startswith(prefix)]
        return self.by_id[found[0]] if len(found) == 1 else None

    def pull(self, number: str) -> Commit | None:
        """By `123`, or `!123` on GitLab, where issues have numbers of their own."""
        return self._pulls.get(number)

    def _first_parents(self) -> Iterator[Commit]:
        commit: Commit | None = self.commits[0]
        while commit:
            yield commit
            commit = self.by_id.get(commit.parents[0]) if commit.parents else None

    def _landings(self) -> dict[str, Commit]:
        landing: dict[str, Commit] = {}
        for merge in reversed(self.mainline):
            pending = [merge.id]
            while pending:
                if (name := pending.pop()) not in landing and name in self.by_id:
                    landing[name] = merge
                    pending += self.by_id[name].parents
        return landing


def _own_number(message: str) -> str | None:
    found = _OWN_NUMBER.search(message)
    return next(filter(None, found.groups())) if found else None
