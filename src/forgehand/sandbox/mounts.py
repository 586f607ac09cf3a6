"""The part of a sandbox's file system that is the same in bubblewrap and in a container."""

import os
import re
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from forgehand.sandbox.backend import TEMP, Job, Places

METADATA = (".git", ".svn")

# What git needs in order to read a repository. Remotes, headers and helpers can all hold a token.
_GIT_SETTING = re.compile(
    rb"""^[ \t]*(?:\[[\w.]+\]
    |(?:repositoryformatversion|objectformat|refstorage|worktreeconfig|worktree|bare|filemode|symlinks
       |ignorecase|precomposeunicode|autocrlf|eol|sparsecheckout|sparsecheckoutcone)[ \t]*=.*)""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)


@dataclass(frozen=True, slots=True)
class Mount:
    """With no source, an empty folder."""

    source: Path | None
    target: Path
    writable: bool = False


def within(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.parts[: len(folder.parts)] == folder.parts for folder in folders)


def outermost(paths: Iterable[Path]) -> list[Path]:
    """The paths that exist and that no other contains."""
    kept: list[Path] = []
    for path in sorted(set(paths)):
        if not within(path, kept[-1:]) and os.access(path, os.F_OK):
            kept.append(path)
    return kept


def read_only(paths: Iterable[Path]) -> list[Mount]:
    return [Mount(path, path) for path in outermost(paths)]


def stand_in(target: Path, content: bytes, places: Places) -> Mount:
    with tempfile.NamedTemporaryFile(dir=places.scratch, delete=False) as file:
        file.write(content)
    return Mount(Path(file.name), target)


def git_configs(places: Places) -> set[Path]:
    others = places.outside(places.readable)
    folders = [places.work_tree / ".git", *others, *(other / ".git" for other in others)]
    globs = ("config", "config.worktree", "worktrees/*/config.worktree", "modules/**/config")
    repositories = [folder for folder in folders if (folder / "HEAD").is_file()]
    return {path for git in repositories for glob in globs for path in git.glob(glob) if path.is_file()}


def workspace(places: Places) -> list[Mount]:
    tree = places.work_tree
    return [
        *read_only(places.outside(places.readable)),
        Mount(places.temp, TEMP, writable=True),
        Mount(tree, tree, writable=True),
        *read_only(tree / name for name in METADATA),
        *(
            stand_in(config, b"\n".join(_GIT_SETTING.findall(config.read_bytes())) + b"\n", places)
            for config in git_configs(places)
        ),
    ]


def sealed(places: Places, job: Job) -> list[Mount]:
    """Takes the place of the writable work tree, for a job that may only read it."""
    return [] if job.writable else [Mount(places.work_tree, places.work_tree)]


def in_order(mounts: Iterable[Mount]) -> list[Mount]:
    """Put mounts in the order in which to make them. Of two at one place, the later wins."""
    return [mount for _, mount in sorted({mount.target: mount for mount in mounts}.items())]
