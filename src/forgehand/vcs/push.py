"""What a push, or any commit on a forge, changed. It is read from the mirror that pull requests use."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from forgehand.failures import ForgehandError
from forgehand.vcs.change import Change
from forgehand.vcs.diff import diff
from forgehand.vcs.history import History
from forgehand.vcs.mirror import OBJECT_ID, Mirror, Refused, Remote, kept, validate
from forgehand.vcs.store import open_store
from forgehand.vcs.tree import committed


@contextmanager
def push_change(
    cache: Path,
    remote: Remote,
    head: str,
    *,
    before: str | None,
    base: str | None,
    label: str,
    env: Mapping[str, str],
) -> Iterator[Change]:
    """`head` and `base` are each a branch or a commit's id.

    The change starts at `before`, if the push only added to that. Otherwise it starts where the head left
    `base`, or else where it left `before`, or else at its parent.
    """
    commits = _Commits(Mirror(cache, remote, "sha256" if len(head) == 64 else "sha1", env))
    head_sha = commits.fetch(head)
    trusted, start = commits.parting(before, head_sha) if before else (None, None)
    if base and (not start or start != before):
        trusted = commits.fetch(base)
        start = commits.history.merge_base(trusted, head_sha)
    if not (trusted and start):
        trusted = start = commits.parent(head_sha)
    with open_store(commits.history, commits.mirror.object_format) as store:
        yield Change(
            files=diff(store, start, head_sha),
            base=committed(store, start),
            head=committed(store, head_sha),
            trusted=committed(store, trusted),
            label=label,
            head_revision=head_sha,
            description=commits.history.messages(start, head_sha),
        )


class _Commits:
    def __init__(self, mirror: Mirror) -> None:
        self.mirror = mirror
        self._names: list[str] = []
        deepen = partial(mirror.deepen, self._names)
        self.history = History(mirror.git, mirror.git.directory, deepen, deepen_for_blame=True)

    def fetch(self, revision: str) -> str:
        name = revision if OBJECT_ID.fullmatch(revision) else f"refs/heads/{revision}"
        validate([name], [])
        with self.mirror.locked() as lock:
            is_held = name in self.mirror.tips().values()
            sha = name if is_held else self.mirror.fetch_tips(lock, [name], None)[kept(name)]
        self._names.append(name)
        return sha

    def parting(self, before: str, head: str) -> tuple[str, str] | tuple[None, None]:
        """After a forced push, the old commit may be gone, or may share nothing with the new."""
        try:
            with suppress(Refused):
                return self.fetch(before), self.history.merge_base(before, head)
        except ForgehandError as error:
            if error.category != "no_merge_base":
                raise
        return None, None

    def parent(self, sha: str) -> str:
        if sha in self.history.boundary():
            self.history.deepen("--deepen=1")
        if parent := self.history.commit(f"{sha}^"):
            return parent
        message = f"Commit {sha[:12]} is the first, so there is nothing to compare it with."
        raise ForgehandError("no_merge_base", message, next_step="Review a later commit.")
