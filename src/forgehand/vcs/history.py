"""Questions about commits, in a repository whose history may be cut off."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from forgehand.failures import ForgehandError
from forgehand.vcs.git import Git

_DEEPER = ("--deepen=32", "--deepen=256", "--deepen=4096", "--unshallow")
_MAX_MESSAGES = 50
_MAX_DESCRIPTION = 8000


@dataclass(frozen=True, slots=True)
class History:
    git: Git
    git_dir: Path
    deepen: Callable[[str], None]
    """Fetches more history, given the option of `git fetch` that says how much."""
    deepen_for_blame: bool = False

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        """Another process fetches nothing."""
        return type(self), (self.git, self.git_dir, _never_deeper)

    def boundary(self) -> set[str]:
        """The commits whose parents a shallow clone lacks."""
        try:
            return set((self.git_dir / "shallow").read_text().split())
        except FileNotFoundError:
            return set()

    def commit(self, revision: str) -> str | None:
        done = self.git.attempt("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
        found = done.stdout.decode(errors="replace").strip()
        return found if not done.returncode and found.isalnum() else None

    def merge_base(self, base: str, *heads: str) -> str:
        """Where the base and the merge of these heads part. A shallow clone is deepened to be certain."""
        for amount in (*_DEEPER, None):
            found = self.git.attempt("merge-base", base, *heads).stdout.decode().strip()
            if not self._cut_off(found, base, *heads):
                if found:
                    return found
                break
            if amount:
                self.deepen(amount)
        raise ForgehandError("no_merge_base", f"Commits {base[:12]} and {heads[0][:12]} share no history.")

    def messages(self, base: str, head: str) -> str:
        """The latest commit messages between two commits, oldest first."""
        options = ("--no-merges", "--reverse", f"--max-count={_MAX_MESSAGES}", "--encoding=UTF-8")
        span = f"{base}..{head}"
        with self.git.stream("rev-list", *options, "--no-commit-header", "--format=%B", span, "--") as output:
            return bounded_description(output.read(4 * _MAX_DESCRIPTION).decode(errors="replace"))

    def _cut_off(self, found: str, *tips: str) -> bool:
        """Whether missing history could hide a nearer merge base than the one found."""
        if not (boundary := self.boundary()) or found in tips:
            return False
        since = self.git.text("rev-list", *tips, *([f"^{found}"] if found else []), "--")
        return not boundary.isdisjoint(since.split())


def _never_deeper(amount: str) -> None:
    raise ForgehandError("no_merge_base", "This copy of the history cannot be deepened.")


def bounded_description(text: str) -> str:
    return text.strip()[:_MAX_DESCRIPTION]
