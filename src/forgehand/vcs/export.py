"""A tree as files on disk."""

from pathlib import Path

from forgehand.vcs.change import Tree
from forgehand.vcs.paths import inside
from forgehand.vcs.tree import GitTree


def export(tree: Tree, directory: Path) -> None:
    """Fill a new directory. Only a git tree keeps its modes and links."""
    directory.mkdir()
    if isinstance(tree, GitTree):
        tree.check_out(directory)
        return
    for path in filter(inside, tree.paths()):
        (directory / path).parent.mkdir(parents=True, exist_ok=True)
        (directory / path).write_bytes(tree.read(path) or b"")
