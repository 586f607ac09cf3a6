"""The change that a patch file describes."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from forgehand.failures import ForgehandError
from forgehand.vcs.apply import Application, apply, write_tree
from forgehand.vcs.change import Change, FileChange, Tree
from forgehand.vcs.checkout import Checkout, find_checkout
from forgehand.vcs.diff import diff
from forgehand.vcs.excerpt import excerpts
from forgehand.vcs.history import bounded_description
from forgehand.vcs.limits import check_size
from forgehand.vcs.memory import MemoryTree
from forgehand.vcs.patchfile import FilePatch, Patch, Steps, parse_patch
from forgehand.vcs.snapshot import work_tree
from forgehand.vcs.store import Store, open_store
from forgehand.vcs.tree import GitTree, committed


@contextmanager
def patch_change(patch: bytes, directory: Path, *, env: Mapping[str, str] = os.environ) -> Iterator[Change]:
    """With whole files if the patch fits the checkout around `directory`, else with its own lines only."""
    check_size(len(patch))
    parsed = parse_patch(patch)
    with ExitStack() as stack:
        if checkout := find_checkout(directory, env):
            store = stack.enter_context(open_store(checkout.history, checkout.object_format))
            yield _in_checkout(parsed, checkout, store, directory)
        else:
            yield _from_own_lines(parsed, MemoryTree({}))


def _in_checkout(patch: Patch, checkout: Checkout, store: Store, directory: Path) -> Change:
    head = committed(store, checkout.history.commit("HEAD"))
    current = _as_it_stands(checkout, store, head)
    here = Path(os.path.relpath(directory.resolve(), checkout.root)).as_posix()
    for prefix in dict.fromkeys(("", "" if here == "." else f"{here}/")):
        steps, opaque = _split([[file.under(prefix) for file in files] for files in patch.steps])
        if trees := _fit(store, steps, current, head):
            listed = (excerpt.file_change() for excerpt in excerpts(opaque))
            files = (*diff(store, trees[0].oid, trees[1].oid), *listed)
            description = bounded_description(patch.description)
            return Change(_sorted(files), *trees, trusted=current, label="patch", description=description)
    return _from_own_lines(patch, current)


def _as_it_stands(checkout: Checkout, store: Store, head: GitTree) -> GitTree:
    try:
        return GitTree(store, work_tree(store, checkout), head.commit)
    except ForgehandError as error:
        if error.category != "change_too_large":
            raise
        return head  # What lies about in the work tree is not the change, so it cannot be grounds to refuse.


def _split(steps: Steps) -> tuple[Steps, Steps]:
    """The files to apply, and those only to list, which at some step are binary or a submodule."""
    opaque = {path for files in steps for file in files if file.opaque for path in _paths(file)}
    return (
        [[file for file in files if not opaque & _paths(file)] for files in steps],
        [[file for file in files if opaque & _paths(file)] for files in steps],
    )


def _paths(file: FilePatch) -> set[str]:
    return {file.path} if file.copied else {file.path, file.old_path or file.path}


def _fit(store: Store, steps: Steps, current: GitTree, head: GitTree) -> tuple[GitTree, GitTree] | None:
    """The trees before and after, from the reading of the patch that fits best: to apply, or applied."""
    undo = [[file.reversed() for file in files] for files in reversed(steps)]
    fits: list[tuple[Application, bool]] = []
    for tree, forward in ((head, True), (current, True), (current, False), (head, False)):
        if application := apply(tree, steps if forward else undo):
            fits.append((application, forward))
            if not application.shift:
                break
    if not fits:
        return None
    best, forward = min(fits, key=lambda fit: fit[0].shift)
    other = GitTree(store, write_tree(store, best), best.tree.commit)
    return (best.tree, other) if forward else (other, best.tree)


def _from_own_lines(patch: Patch, trusted: Tree) -> Change:
    files = excerpts(patch.steps)
    return Change(
        files=_sorted(tuple(file.file_change() for file in files)),
        base=MemoryTree({file.first.old_path: file.old_content() for file in files if file.first.old_path}),
        head=MemoryTree({file.last.new_path: file.new_content() for file in files if file.last.new_path}),
        trusted=trusted,
        label="patch",
        description=bounded_description(patch.description),
        whole_files=False,
    )


def _sorted(files: tuple[FileChange, ...]) -> tuple[FileChange, ...]:
    return tuple(sorted(files, key=lambda file: file.path))
