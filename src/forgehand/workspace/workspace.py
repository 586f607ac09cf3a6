"""A work tree of forgehand's own, kept in a folder so that a later process can go on with it."""

import os
import re
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from forgehand.config.schema import Settings
from forgehand.failures import ForgehandError
from forgehand.vcs.attributes import attributes
from forgehand.vcs.change import Change, Tree
from forgehand.vcs.checkout import checkout_root
from forgehand.vcs.diff import diff
from forgehand.vcs.history import History
from forgehand.vcs.paths import REGULAR, SYMLINK, path_text
from forgehand.vcs.store import Objects, Store
from forgehand.vcs.tree import GitTree, committed
from forgehand.workspace import guards
from forgehand.workspace.edits import Edit, Survey, read_edits, survey, with_content
from forgehand.workspace.files import File, Files, accessing
from forgehand.workspace.leaks import Leaks
from forgehand.workspace.live import LiveTree
from forgehand.workspace.origin import Origin, Source
from forgehand.workspace.repository import Repository, Status
from forgehand.workspace.selection import is_credential
from forgehand.workspace.start import start
from forgehand.workspace.state import Merge, State
from forgehand.workspace.text import saved_like

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


@dataclass(frozen=True, slots=True)
class Commit:
    id: str
    paths: Sequence[str]
    notes: Sequence[str]
    """What was left out and why, for the run's log."""


@dataclass(frozen=True, slots=True)
class Update:
    status: Literal["up_to_date", "merged", "conflicts"]
    conflicts: Sequence[str] = ()


class Workspace:
    """Use it in a `with` block. Closing it keeps the folder, which the caller removes. Methods block."""

    def __init__(self, folder: Path, source: Source, env: Mapping[str, str]) -> None:
        """Reopen a workspace that `create` made."""
        self._folder, self._env = folder.resolve(), env
        self._state = State.load(self._folder)
        self.repository = Repository(self._folder, self._state.object_format, env)
        self.path = self.repository.work_tree
        self.readable = (self.repository.git_dir,)
        self.connect(source)
        self._files, self._leaks, self._lock = Files(self.path), Leaks(env), threading.RLock()
        self.tree: Tree = LiveTree(self._files, self._as_it_stands)
        git = self.repository.git
        history = History(git, git.directory, self._deepen, deepen_for_blame=True)
        self._store = Store(git, git, history, Objects(git), self.repository.empty_tree)
        self.repository.recover(self._state.floor)

    @classmethod
    def create(cls, folder: Path, source: Source, revision: str = "HEAD", *, env: Mapping[str, str]) -> Self:
        """Check out a branch, a full ref such as `refs/pull/7/head`, or a commit, in a new folder."""
        start(folder.resolve(), source, revision, env)
        return cls(folder, source, env)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._store.objects.close()

    def connect(self, source: Source) -> None:
        """Take a fresh token, which a long run needs. None is ever stored."""
        if isinstance(source, Path):
            source = checkout_root(source, env=self._env) or source
        self.origin = Origin(self.repository, source, self._env)

    @property
    def head(self) -> str:
        return self._state.head

    @property
    def pushed(self) -> str:
        """The commit that the workspace opened at, or last pushed."""
        return self._state.pushed

    @property
    def conflicts(self) -> Sequence[str]:
        """The paths that an uncommitted merge left in conflict."""
        return self._state.merge.conflicts if self._state.merge else ()

    def write(self, path: str, text: str) -> None:
        """Keeps an existing file's mode, line ends, BOM and encoding."""
        with self._lock, accessing(path):
            real = self._files.resolve(path)
            old = self._files.read(real) or File(REGULAR, b"")
            if old.mode == SYMLINK:
                raise ForgehandError("unsafe_path", f"`{path}` is a link that leads to no file.")
            content = saved_like(old.content, text, path)
            guards.check_mask(path, old.content, content)
            self._files.write(real, File(old.mode, content))
            self._save(written=self._state.written | {real})

    def delete(self, path: str) -> None:
        """Delete a file, or a link and not its target."""
        with self._lock, accessing(path):
            real = self._files.resolve(path, follow_last=False)
            self._files.delete(real)
            self._save(written=self._state.written - {real})

    def mark_baseline(self) -> None:
        """Call after `sandbox.setup`: what differs now is no part of the run's work unless it changes again."""
        with self._lock:
            self.repository.stage_files([row.path for row in self._survey().changed])

    def changes(self) -> list[str]:
        """The paths that the next commit would add, change or delete."""
        return [path_text(os.fsencode(row.path)) for row in self._survey().changed]

    def discard(self) -> None:
        """Undo every uncommitted edit, and any merge that is in conflict."""
        with self._lock:
            for row in self._survey().changed:
                if row.untracked:
                    with accessing(row.path):
                        self._files.delete(row.path)
            self._move_to(self.head)
            self._save(merge=None, written=set())

    def patch(self) -> bytes:
        """All that is not pushed, for `git apply` at `pushed`. It has no new secret or credential file."""
        edits = [edit for edit in self._edits() if not (edit.is_new and is_credential(edit.path))]
        names = [os.fsencode(edit.path) for edit in edits]
        cleaned = self._leaks.removed([*names, *(edit.content for edit in edits)], self._earlier(edits))
        safe = [
            edit if content == edit.content else with_content(edit, content, self.repository)
            for edit, name, shown, content in zip(edits, names, cleaned, cleaned[len(edits) :], strict=False)
            if content is not None and shown == name
        ]
        options = ("-r", "--patch", "--binary", "--full-index", "-M")
        return self.repository.git.run("diff-tree", *options, self.pushed, self._draft(safe), "--")

    def change(self, base_branch: str | None = None) -> Change:
        """The work, committed or not, against a branch or else against the commit that it began at."""
        tip = self._fetch_branch(base_branch) if base_branch else self._state.opened
        draft = self._draft(self._edits())
        fork = self._store.history.merge_base(tip, draft)
        return Change(
            files=diff(self._store, fork, draft),
            base=committed(self._store, fork),
            head=committed(self._store, draft),
            trusted=committed(self._store, tip),
            label=f"work tree against {base_branch or tip[:12]}",
            description=self._store.history.messages(fork, self.head),
        )

    def update_branch(self, base_branch: str, settings: Settings) -> Update:
        """Merge the base in. After conflicts, the next commit is the merge commit."""
        with self._lock:
            if self._state.merge or self.changes():
                raise ForgehandError(
                    "update_after_edits", "The work tree has changes that are not committed."
                )
            base = self._fetch_branch(base_branch)
            if self._store.history.merge_base(base, self.head) == base:
                return Update("up_to_date")
            tree, conflicts = self.repository.merge(self.head, base)
            message = f"Merge branch '{base_branch}'"
            merged = self.repository.compose(
                tree, (), parents=(self.head, base), message=message, identity=settings.identity
            )
            self._move_to(merged)
            if conflicts:
                self._save(merge=Merge(base=base, draft=merged, conflicts=conflicts))
                return Update("conflicts", conflicts)
            self._save(head=merged)
            return Update("merged")

    def commit(self, message: str, settings: Settings) -> Commit:
        """Make one commit of the run's changes, if every guard lets it pass. Nothing leaves this machine."""
        with self._lock:
            found, merge = self._survey(), self._state.merge
            guards.check_count([row.path for row in found.changed], settings.limits.max_commit_files)
            notes = [f"{guards.listed([path])} was left out: {why}." for path, why in found.left_out.items()]
            edits = self._edits(found.changed)
            if not (edits or merge):
                raise ForgehandError("nothing_to_commit", " ".join(["No file changed.", *notes[:10]]))
            if not (message := _CONTROL_CHARACTERS.sub("", message).strip()):
                raise ForgehandError("empty_commit_message", "The commit message is empty.")
            self._guard(edits, message, settings)
            entries = [edit.after for edit in edits]
            commit = self.repository.compose(
                self._state.floor,
                entries,
                (edit.content for edit in edits),
                parents=(self.head, merge.base) if merge else (self.head,),
                message=message,
                identity=settings.identity,
            )
            self._save(head=commit, merge=None, written=set())
            self.repository.point_at(commit)
            self.repository.stage(entries)
            return Commit(commit, [path_text(os.fsencode(edit.path)) for edit in edits], notes)

    def push(self, branch: str, expected: str | None) -> None:
        """Move the branch from `expected` to `head`. With None, the branch must not exist yet."""
        with self._lock:
            self.origin.push(self.head, branch, expected)
            self._save(pushed=self.head)

    def adopt(self, commit: str) -> None:
        """Go on from a commit that the forge made in place of `head`."""
        with self._lock:
            self.origin.fetch(commit)
            if self.repository.tree(commit) != self.repository.tree(self.head):
                self._move_to(commit)
            self._save(head=commit, pushed=commit)
            self.repository.point_at(commit)

    def _guard(self, edits: Sequence[Edit], message: str, settings: Settings) -> None:
        floor, earlier = committed(self._store, self._state.floor), self._earlier(edits)
        guards.check_credential_files(edits)
        if not settings.permissions.edit_control_files:
            guards.check_control_files(edits, floor)
        guards.check_large_files(edits, attributes(floor, [e.path for e in edits], ["filter"], env=self._env))
        for edit, before in zip(edits, earlier, strict=True):
            guards.check_mask(edit.path, before, edit.content)
        if merge := self._state.merge:
            sides = [committed(self._store, commit) for commit in (self.head, merge.base)]
            now = {path: floor.read(path) for path in merge.conflicts} | {e.path: e.content for e in edits}
            guards.check_conflicts(now, sides)
        if settings.permissions.secret_scan:
            names = b"\n".join(os.fsencode(edit.path) for edit in edits if edit.is_new)
            texts = [("the commit message", message.encode(errors="replace")), ("a file's name", names)]
            self._leaks.check([*texts, *((edit.path, edit.content) for edit in edits)], earlier)

    def _survey(self) -> Survey:
        with self._lock:
            return survey(
                self.repository.status(), committed(self._store, self._state.floor), self._state.written
            )

    def _edits(self, rows: Sequence[Status] | None = None) -> list[Edit]:
        edits = read_edits(self._survey().changed if rows is None else rows, self._files, self.repository)
        return [edit for edit in edits if edit.after != edit.before]

    def _earlier(self, edits: Sequence[Edit]) -> list[bytes]:
        return [(not edit.is_new and self._store.objects.read(edit.before.oid)) or b"" for edit in edits]

    def _draft(self, edits: Sequence[Edit]) -> str:
        """A commit of these edits that no branch will ever hold."""
        if not edits:
            return self._state.floor
        return self.repository.compose(
            self._state.floor, [e.after for e in edits], (e.content for e in edits)
        )

    def _as_it_stands(self) -> GitTree:
        found = self._survey()
        return committed(self._store, self._draft(self._edits([*found.baseline, *found.changed])))

    def _deepen(self, amount: str) -> None:
        with self._lock:
            self.origin.deepen(amount)

    def _fetch_branch(self, branch: str) -> str:
        with self._lock:
            return self.origin.fetch(self.origin.ref(branch), "--depth=1")

    def _move_to(self, commit: str) -> None:
        """What setup left stays, wherever the two commits agree."""
        repository, floor = self.repository, self._state.floor
        entries = repository.differences("diff-index", "--cached", floor)
        moved = repository.differences("diff-tree", floor, commit)
        repository.check_out(repository.compose(floor, list({e.path: e for e in entries + moved}.values())))
        repository.point_at(commit)

    def _save(self, **changes: object) -> None:
        self._state = self._state.model_copy(update=changes)
        self._state.save(self._folder)
