"""Reading and writing in a folder where untrusted commands also write."""

import os
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from forgehand.failures import ForgehandError
from forgehand.vcs.paths import REGULAR, SYMLINK, inside

EXECUTABLE = "100755"
_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


class File(NamedTuple):
    mode: str
    content: bytes
    """For a link, its target."""


def is_git_metadata(path: str) -> bool:
    """Also under the names that lead to `.git` on macOS and Windows."""
    parts = path.lower().replace("\\", "/").split("/")
    return any(part.partition(":")[0].rstrip(". ") in (".git", "git~1") for part in parts)


class Files:
    """Only `resolve` follows links. The rest open one folder at a time, so a link swapped in later fails."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def resolve(self, path: str, *, follow_last: bool = True) -> str:
        """Where a path leads, relative to the root."""
        if plain := inside(path):
            named = self._root / plain
            real = Path(os.path.realpath(named if follow_last else named.parent))
            real = real if follow_last else real / named.name
            if self._root in real.parents:
                found = real.relative_to(self._root).as_posix()
                if not is_git_metadata(found):
                    return found
        raise ForgehandError("unsafe_path", f"`{path}` does not lead to a file of the work tree.")

    def size(self, path: str) -> int:
        try:
            return (self._root / path).lstat().st_size
        except OSError:
            return 0

    def read(self, path: str) -> File | None:
        """None unless there is a regular file or a link."""
        with suppress(FileNotFoundError, NotADirectoryError), self._parent(path) as (folder, name):
            mode = os.lstat(name, dir_fd=folder).st_mode
            if stat.S_ISLNK(mode):
                return File(SYMLINK, os.readlink(os.fsencode(name), dir_fd=folder))
            if stat.S_ISREG(mode):
                with os.fdopen(os.open(name, os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder), "rb") as file:
                    return File(EXECUTABLE if mode & stat.S_IXUSR else REGULAR, file.read())
        return None

    def write(self, path: str, file: File) -> None:
        """Replaces the name, not the content, which a hard link could share with a file elsewhere."""
        with self._parent(path, create=True) as (folder, name):
            draft, permissions = f".forgehand-{uuid.uuid4().hex}", 0o777 if file.mode == EXECUTABLE else 0o666
            handle = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, permissions, dir_fd=folder)
            try:
                with os.fdopen(handle, "wb") as output:
                    output.write(file.content)
                os.replace(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
            except OSError:
                os.unlink(draft, dir_fd=folder)
                raise

    def delete(self, path: str) -> None:
        """Like git, this leaves no empty folder behind."""
        with self._parent(path) as (folder, name):
            os.unlink(name, dir_fd=folder)
        with suppress(OSError):
            for parent in PurePosixPath(path).parents[:-1]:
                with self._parent(str(parent)) as (folder, name):
                    os.rmdir(name, dir_fd=folder)

    @contextmanager
    def _parent(self, path: str, *, create: bool = False) -> Iterator[tuple[int, str]]:
        *parts, name = path.split("/")
        folder = os.open(self._root, _FOLDER)
        try:
            for part in parts:
                if create:
                    with suppress(FileExistsError):
                        os.mkdir(part, dir_fd=folder)
                outer, folder = folder, os.open(part, _FOLDER, dir_fd=folder)
                os.close(outer)
            yield folder, name
        finally:
            os.close(folder)


@contextmanager
def accessing(path: str) -> Iterator[None]:
    try:
        yield
    except (OSError, UnicodeError) as error:
        reason = error.strerror if isinstance(error, OSError) else "it holds invalid Unicode"
        raise ForgehandError("file_refused", f"`{path}` cannot be used: {reason}.") from None
