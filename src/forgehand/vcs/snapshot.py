"""Uncommitted work as a git tree, built on a copy of the index."""

import hashlib
import os
import re
import shutil
import stat
from contextlib import suppress
from pathlib import Path

from forgehand.failures import ForgehandError
from forgehand.vcs.checkout import Checkout
from forgehand.vcs.git import Git
from forgehand.vcs.limits import check_count, check_size
from forgehand.vcs.paths import REGULAR, SUBMODULE, path_text
from forgehand.vcs.store import Store

_SETTINGS = {"core.splitIndex": "false", "core.safecrlf": "false", "core.looseCompression": "0"}
_STATUS = ("--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=dirty")
_ENCRYPTING = re.compile(r"crypt|secret|sops|vault|gpg|openssl|strongbox|(?<![a-z])age", re.IGNORECASE)
_LFS_VERSION = b"version https://git-lfs.github.com/spec/v1\n"


def staged_tree(store: Store, index: Path) -> str:
    git = _on_copy(store, index)
    try:
        return git.text("write-tree", "--missing-ok")
    except ForgehandError:
        if unmerged := git.run("ls-files", "--unmerged", "-z"):
            first = path_text(unmerged.partition(b"\t")[2].partition(b"\0")[0])
            raise ForgehandError("unresolved_conflicts", f"{first} is still in conflict.") from None
        raise


def work_tree(store: Store, checkout: Checkout) -> str:
    """What `git add --all` would stage, without running a filter or looking into a submodule."""
    git = _on_copy(store, checkout.git_dir / "index")
    rows = [(row[:2], row[3:]) for row in git.run("status", *_STATUS).split(b"\0") if row[1:2].strip()]
    # In a conflict, D speaks of one side, not of the work tree.
    gone = {path for code, path in rows if code[1:] == b"D" and code not in (b"UD", b"DD")}
    nested = {path for _, path in rows if path.endswith(b"/")}
    files = {path for _, path in rows} - gone - nested
    check_count(len(files))
    filters = _filters(git, checkout, files)
    large = {
        p for p, name in filters.items() if name == "lfs" and _holds_content(checkout.root / os.fsdecode(p))
    }
    encrypted = {path for path, name in filters.items() if _ENCRYPTING.search(name)}
    files -= large | encrypted
    _check_size(checkout.root, files)

    entries = [f"0 {store.empty_tree}\t".encode() + path for path in gone]
    # A nested repository may have no commit yet, and its entry is never opened, so any id will do.
    entries += [f"{SUBMODULE} {store.empty_tree}\t".encode() + path[:-1] for path in nested]
    entries += [_lfs_entry(git, checkout, path) for path in large]
    if encrypted:  # What a team encrypts must not reach a model as it lies on disk, so it counts as binary.
        opaque = git.text("hash-object", "-w", "--stdin", stdin=b"\0")
        entries += [f"{REGULAR} {opaque}\t".encode() + path for path in encrypted]
    if entries:
        git.run("update-index", "--replace", "-z", "--index-info", stdin=b"\0".join(entries) + b"\0")
    if names := b"".join(path + b"\0" for path in sorted(files)):
        git.run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=names)
    return git.text("write-tree", "--missing-ok")


def _on_copy(store: Store, index: Path) -> Git:
    copy = store.git.directory / "snapshot-index"
    with suppress(FileNotFoundError):  # Nothing was ever staged.
        shutil.copy2(index, copy)  # Git needs its time to notice edits made in the same instant.
    return store.source.with_env(GIT_INDEX_FILE=str(copy)).with_settings(_SETTINGS)


def _check_size(root: Path, paths: set[bytes]) -> None:
    sizes = {}
    for path in paths:
        with suppress(FileNotFoundError, NotADirectoryError):
            sizes[path] = (root / os.fsdecode(path)).lstat().st_size
    check_size(sum(sizes.values()), path_text(max(sizes, key=sizes.__getitem__, default=b"")))


def _filters(git: Git, checkout: Checkout, paths: set[bytes]) -> dict[bytes, str]:
    """The name of the filter that each file would pass through on its way into a commit."""
    drivers = {key.split(".")[1] for key in checkout.settings if key.startswith("filter.")}
    if not (paths and drivers):
        return {}
    fields = git.run("check-attr", "-z", "--stdin", "filter", stdin=b"\0".join(paths)).split(b"\0")
    named = zip(fields[::3], map(os.fsdecode, fields[2::3]), strict=False)
    return {path: name for path, name in named if name in drivers}


def _holds_content(file: Path) -> bool:
    if file.is_symlink() or not file.is_file():
        return False
    with file.open("rb") as content:
        return content.read(len(_LFS_VERSION)) not in (b"", _LFS_VERSION)


def _lfs_entry(git: Git, checkout: Checkout, path: bytes) -> bytes:
    with (checkout.root / os.fsdecode(path)).open("rb") as content:
        digest = hashlib.file_digest(content, "sha256").hexdigest()
        details = os.fstat(content.fileno())
    pointer = _LFS_VERSION + f"oid sha256:{digest}\nsize {details.st_size}\n".encode()
    executable = details.st_mode & stat.S_IXUSR and checkout.settings.get("core.filemode") != "false"
    oid = git.text("hash-object", "-w", "--stdin", stdin=pointer)
    return f"{'100755' if executable else REGULAR} {oid}\t".encode() + path
