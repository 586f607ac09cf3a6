"""How the work tree differs from a commit: as names first, and as content only on demand."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from forgehand.vcs.limits import check_count, check_size
from forgehand.vcs.paths import SUBMODULE, SYMLINK, is_binary
from forgehand.vcs.store import Store
from forgehand.vcs.tree import committed
from forgehand.workspace.files import File, Files, accessing
from forgehand.workspace.repository import ABSENT, Entry, Repository, Status
from forgehand.workspace.selection import why_left_out


class Edit(NamedTuple):
    before: Entry
    after: Entry
    content: bytes

    @property
    def path(self) -> str:
        return self.after.path

    @property
    def is_new(self) -> bool:
        return self.before.mode == ABSENT


@dataclass(frozen=True, slots=True)
class Survey:
    changed: Sequence[Status]
    """During the run."""
    baseline: Sequence[Status]
    """By setup, and not since."""
    left_out: Mapping[str, str]
    """The reason, by file or folder."""


class Comparison:
    def __init__(self, repository: Repository, store: Store, commit: str, written: Collection[str]) -> None:
        self.floor = committed(store, commit)
        self._repository, self._store, self._commit, self._written = repository, store, commit, set(written)

    def survey(self) -> Survey:
        changed: list[Status] = []
        baseline: list[Status] = []
        left_out: dict[str, str] = {}
        rows = self._repository.status()
        for row in rows:
            is_new, on_purpose = row.committed.mode == ABSENT, row.path in self._written
            why = is_new and why_left_out(row.path, on_purpose=on_purpose, is_tracked=self._is_tracked)
            if why and row.edited:
                left_out[why[0]] = why[1]
            elif not why and row.committed.mode != SUBMODULE:
                (changed if row.edited else baseline).append(row)
        unseen = sorted(self._written - {row.path for row in rows})
        work_tree = self._repository.work_tree
        ignored = [
            path for path in unseen if not self._is_tracked(path) and os.path.lexists(work_tree / path)
        ]
        return Survey(changed, baseline, left_out | dict.fromkeys(ignored, "ignored by git"))

    def read(self, rows: Sequence[Status]) -> list[Edit]:
        """Each file is read once, so the bytes that the guards see are the bytes that are committed."""
        files = Files(self._repository.work_tree)
        check_count(len(rows))
        sizes = {row.path: files.size(row.path) for row in rows}
        check_size(sum(sizes.values()), max(sizes, key=sizes.__getitem__, default=""))
        edits = []
        for row in rows:
            with accessing(row.path):
                file = files.read(row.path)
            edits.append(
                Edit(row.committed, self._repository.entry(row.path, file), file.content if file else b"")
            )
        return [edit for edit in edits if edit.after != edit.before]

    def earlier(self, edit: Edit) -> bytes:
        return b"" if edit.is_new else self._store.objects.read(edit.before.oid) or b""

    def with_content(self, edit: Edit, content: bytes) -> Edit:
        if content == edit.content:
            return edit
        return Edit(edit.before, self._repository.entry(edit.path, File(edit.after.mode, content)), content)

    def normalised(self, edit: Edit, attributes: Mapping[str, object]) -> Edit:
        """With LF line ends, where `git add` would store them so."""
        text = attributes.get("text", "eol" in attributes)
        if not text or edit.after.mode == SYMLINK or b"\r\n" not in edit.content:
            return edit
        if text == "auto" and (is_binary(edit.content) or b"\r\n" in self.earlier(edit)):
            return edit
        return self.with_content(edit, edit.content.replace(b"\r\n", b"\n"))

    def draft(self, edits: Sequence[Edit]) -> str:
        """A commit of these edits that no branch will ever hold."""
        if not edits:
            return self._commit
        return self._repository.compose(self._commit, [e.after for e in edits], (e.content for e in edits))

    def _is_tracked(self, path: str) -> bool:
        return self.floor.entry(path, links=0) is not None
