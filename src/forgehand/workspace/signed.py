"""Pushing to a GitHub branch that takes only signed commits."""

import asyncio

from forgehand.failures import ForgehandError
from forgehand.forges.github.commits import Draft, DraftFile, SignedCommits
from forgehand.vcs.paths import SUBMODULE
from forgehand.workspace.guards import shown
from forgehand.workspace.origin import moved
from forgehand.workspace.repository import ABSENT, Repository
from forgehand.workspace.workspace import Workspace


async def push_signed(workspace: Workspace, api: SignedCommits, branch: str, expected: str | None) -> None:
    drafts = await asyncio.to_thread(_drafts, workspace.repository, workspace.pushed, workspace.head)
    try:
        tip = await api.push(drafts, workspace.pushed, branch, expected)
    except ForgehandError as error:
        tip = await asyncio.to_thread(_landed, workspace, branch, expected, error)
    await asyncio.to_thread(workspace.adopt, tip)


def _landed(workspace: Workspace, branch: str, expected: str | None, error: ForgehandError) -> str:
    """The branch's tip if it holds the work after all. GitHub chose the commit's id, so its tree must tell."""
    tip = workspace.origin.tip(branch)
    if tip in (expected, workspace.pushed) or error.category == "branch_moved":
        raise error
    tree = workspace.repository.tree
    if tip and tree(workspace.origin.fetch(tip)) == tree(workspace.head):
        return tip
    raise moved(branch, expected, tip)


def _drafts(repository: Repository, pushed: str, head: str) -> list[Draft]:
    rows = repository.git.text("rev-list", "--first-parent", "--parents", "--reverse", f"{pushed}..{head}")
    return [_draft(repository, *row.split()) for row in rows.splitlines()]


def _draft(repository: Repository, commit: str, parent: str, merged: str | None = None) -> Draft:
    old_modes = {
        e.path: e.mode for e in repository.differences("diff-tree", commit, parent) if e.mode != ABSENT
    }
    entries = repository.differences("diff-tree", parent, commit)
    own = set(repository.differences("diff-tree", merged, commit) if merged else entries)
    files = []
    for entry in entries:
        is_unknown = entry in own and entry.mode not in (ABSENT, SUBMODULE)
        content = repository.git.run("cat-file", "blob", entry.oid) if is_unknown else None
        path, mode = (
            shown(entry.path),
            None if entry.mode == ABSENT else entry.mode,
        )
        files.append(DraftFile(path, old_modes.get(entry.path), mode, entry.oid, content))
    tree = repository.tree(commit)
    return Draft(
        message=repository.git.text("cat-file", "commit", commit).partition("\n\n")[2],
        tree=tree,
        parent_tree=repository.tree(parent),
        files=files,
        merged=merged,
        is_clean_merge=merged is not None and repository.merge(parent, merged) == (tree, []),
    )
