"""A forge as an evaluation seeds and reads it."""

from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path

from forgehand.lab.api.forge.repository import Files, Repository
from forgehand.lab.api.forge.state import Comment, Issue, Review
from forgehand.lab.api.world import World


class Model(World):
    OWNER = "owner"
    AGENT = "agent"
    """The account that the target acts as. It can write, as the owner can. Anyone else only reads."""
    REPOSITORY = "owner/project"

    def __init__(self, files: Mapping[str, str]) -> None:
        """`files` are those of the branch `main`."""
        self.issues: dict[int, Issue] = {}
        """Pull requests too."""
        self.url = ""
        self._seeds: dict[str, Files] = {"main": files}
        self._ids = count(101)

    def start(self, url: str, folder: Path, private: Path) -> Mapping[str, str]:
        self.url, self.git = url, Repository(private / "project.git", self._seeds)
        self._first_tips = self.git.branches()
        self._heads: dict[int, str] = {}
        self._follow_branches()
        return {"GITEA_URL": url, "GITEA_TOKEN": "simulated-forge-token", "REPOSITORY": self.REPOSITORY}

    def open_issue(self, title: str, body: str = "", *, by: str = OWNER) -> Issue:
        issue = Issue(len(self.issues) + 1, by, title, body)
        self.issues[issue.number] = issue
        return issue

    def open_pull(self, title: str, files: Files, body: str = "", *, by: str = OWNER) -> Issue:
        """With one commit, which changes `files`. None deletes one."""
        pull = self.open_issue(title, body, by=by)
        pull.head = f"change-{pull.number}"
        self._seeds[pull.head] = files
        return pull

    def comment(self, issue: Issue, body: str, *, by: str = OWNER) -> Comment:
        issue.comments.append(Comment(next(self._ids), by, body))
        return issue.comments[-1]

    def review(
        self,
        pull: Issue,
        comments: Sequence[tuple[str, int, str]] = (),
        body: str = "",
        *,
        state: str = "COMMENT",
        by: str = OWNER,
    ) -> Review:
        """Each comment is a path, a line and a text."""
        on_lines = [Comment(next(self._ids), by, text, path, line) for path, line, text in comments]
        for earlier in pull.reviews:
            earlier.dismissed |= earlier.author == by and "COMMENT" not in (state, earlier.state)
        pull.reviews.append(Review(next(self._ids), by, state, body, on_lines))
        return pull.reviews[-1]

    def changed_branches(self) -> list[str]:
        """Those that the target created, moved or deleted."""
        return sorted({name for name, _ in self.git.branches().items() ^ self._first_tips.items()})

    def file(self, path: str, branch: str = "main") -> str | None:
        content = self.git.read(branch, path)
        return None if content is None else content.decode(errors="replace")

    def _follow_branches(self) -> None:
        """A pull request keeps its last head when its branch is deleted."""
        tips = self.git.branches()
        self._heads |= {number: tips[pull.head] for number, pull in self.issues.items() if pull.head in tips}
        updates = "".join(f"update refs/pull/{number}/head {sha}\n" for number, sha in self._heads.items())
        self.git.run("update-ref", "--stdin", stdin=updates.encode())
