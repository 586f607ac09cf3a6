"""Applying a patch to a git tree, in memory."""

import io
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import NamedTuple

from forgehand.vcs.hunks import RawHunk
from forgehand.vcs.patchfile import FilePatch, Steps
from forgehand.vcs.paths import DIRECTORY, REGULAR, SUBMODULE
from forgehand.vcs.store import Store
from forgehand.vcs.tree import GitTree

_MAX_SHIFT = 5000


class File(NamedTuple):
    mode: str
    content: bytes


class _Misfit(Exception):
    """The patch was not made for this tree."""


@dataclass(slots=True)
class Application:
    tree: GitTree
    edits: dict[str, File | None] = field(default_factory=dict)
    shift: int = 0
    """How far, in lines, the hunks were found from where they said."""

    def step(self, files: list[FilePatch]) -> None:
        results = {file.new_path: self._result(file) for file in files}
        for file in files:
            if file.old_path and (file.new_path is None or not file.copied):
                self.edits[file.old_path] = None
        for file in files:
            if file.new_path:
                self._require_free(file.new_path)
                self.edits[file.new_path] = results[file.new_path]

    def _result(self, file: FilePatch) -> File:
        before = self._file(file.old_path) if file.old_path else File(REGULAR, b"")
        content = self._patched(before.content, file.hunks)
        if file.new_path is None and content and not file.copied:
            raise _Misfit
        changes_mode = file.new_mode and file.new_mode != file.old_mode
        return File(file.new_mode if changes_mode else before.mode, content)

    def _file(self, path: str) -> File:
        if path in self.edits:
            file = self.edits[path]
        elif (entry := self.tree.entry(path, links=0)) and entry.mode not in (DIRECTORY, SUBMODULE):
            content = self.tree.content(entry)
            file = None if content is None else File(entry.mode, content)
        else:
            file = None
        if file is None:
            raise _Misfit
        return file

    def _require_free(self, path: str) -> None:
        """Neither the path nor a directory above it may be a file."""
        for name in (path, *map(str, PurePosixPath(path).parents)):
            entry = self.tree.entry(name, links=0)
            if self.edits.get(name, entry and entry.mode != DIRECTORY):
                raise _Misfit

    def _patched(self, content: bytes, hunks: Iterable[RawHunk]) -> bytes:
        lines = io.BytesIO(content).readlines()
        keys = [_key(line) for line in lines]
        output: list[bytes] = []
        done = shift = 0
        for hunk in hunks:
            old = [_key(line[1:]) for line in hunk.lines if line[:1] != b"+"]
            at = _locate(keys, old, hunk.old_start - 1 + shift, done)
            shift = at - (hunk.old_start - 1)
            self.shift += abs(shift) + _loose_ends(hunk, at, at + len(old), len(lines))
            output += lines[done:at]
            for line in hunk.lines:
                if line[:1] != b"-":
                    output.append(line[1:] if line[:1] == b"+" else lines[at])
                at += line[:1] != b"+"
            done = at
        return b"".join(output + lines[done:])


def apply(tree: GitTree, steps: Steps) -> Application | None:
    application = Application(tree)
    try:
        for files in steps:
            application.step(files)
    except _Misfit:
        return None
    return application


def _key(line: bytes) -> bytes:
    """A patch's line ends are often converted on its way, and a checkout's too."""
    return line.replace(b"\r\n", b"\n")


def _locate(keys: list[bytes], old: list[bytes], expected: int, earliest: int) -> int:
    for distance in range(_MAX_SHIFT if old else 1):
        for at in (expected - distance, expected + distance):
            if earliest <= at <= len(keys) - len(old) and all(
                keys[i] == key for i, key in enumerate(old, at)
            ):
                return at
    raise _Misfit


def _loose_ends(hunk: RawHunk, start: int, end: int, length: int) -> int:
    """A hunk with context on one side only was made at an edge of the file, and belongs there."""
    leading, trailing = (hunk.lines[index][:1] == b" " for index in (0, -1))
    if leading and not trailing:
        return length - end
    return start if trailing and not leading else 0


def write_tree(store: Store, application: Application) -> str:
    """The patched tree's id."""
    tree = application.tree
    script = [b"commit refs/patched\ncommitter - <-> 0 +0000\ndata 0\n"]
    if tree.root.oid != store.empty_tree:
        script.append(f'M 040000 {tree.root.oid} ""\n'.encode())
    for path, file in _deletions_first(application.edits):
        entry = tree.entry(path, links=0)
        name = b'"' + b"".join(b"\\%03o" % byte for byte in (entry.path if entry else path.encode())) + b'"'
        if file is None:
            script.append(b"D %s\n" % name)
        else:
            script.append(b"M %s inline %s\ndata %d\n" % (file.mode.encode(), name, len(file.content)))
            script += [file.content, b"\n"]
    script.append(b'ls ""\n')
    git = store.git.with_settings({"core.compression": "0"})
    answer = git.text("fast-import", "--quiet", "--force", stdin=b"".join(script)).split()
    return answer[2] if answer[0] != "missing" else store.empty_tree


def _deletions_first(edits: Mapping[str, File | None]) -> list[tuple[str, File | None]]:
    return sorted(edits.items(), key=lambda edit: edit[1] is not None)
