"""What differs in the work tree, as names first and as content only on demand."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from forgehand.vcs.limits import check_count, check_size
from forgehand.vcs.paths import SUBMODULE
from forgehand.vcs.tree import GitTree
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
    left_out: dict[str, str]
    """The reason, by file or folder."""


def survey(rows: Sequence[Status], head: GitTree, written: Collection[str]) -> Survey:
    def is_tracked(path: str) -> bool:
        return head.entry(path, links=0) is not None

    changed: list[Status] = []
    baseline: list[Status] = []
    left_out: dict[str, str] = {}
    for row in rows:
        is_new = row.committed.mode == ABSENT
        why = is_new and why_left_out(row.path, on_purpose=row.path in written, is_tracked=is_tracked)
        if why and row.edited:
            left_out[why[0]] = why[1]
        elif not why and row.committed.mode != SUBMODULE:
            (changed if row.edited else baseline).append(row)
    unseen = set(written) - {row.path for row in rows}
    left_out |= {path: "ignored by git" for path in sorted(unseen) if not is_tracked(path)}
    return Survey(changed, baseline, left_out)


def read_edits(rows: Sequence[Status], files: Files, repository: Repository) -> list[Edit]:
    """Each file is read once, so the bytes that the guards see are the bytes that are committed."""
    check_count(len(rows))
    sizes = {row.path: files.size(row.path) for row in rows}
    check_size(sum(sizes.values()), max(sizes, key=sizes.__getitem__, default=""))
    edits = []
    for row in rows:
        with accessing(row.path):
            file = files.read(row.path)
        edits.append(Edit(row.committed, repository.entry(row.path, file), file.content if file else b""))
    return edits


def with_content(edit: Edit, content: bytes, repository: Repository) -> Edit:
    return Edit(edit.before, repository.entry(edit.path, File(edit.after.mode, content)), content)
