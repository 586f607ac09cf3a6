"""One revision of one Subversion URL."""

import os
import posixpath
import re
import tempfile
from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from urllib.parse import quote, unquote

from forgehand.failures import ForgehandError
from forgehand.vcs.central.files import Blob, Entry, common_folder
from forgehand.vcs.change import Blame
from forgehand.vcs.limits import MAX_FILES
from forgehand.vcs.subversion.client import Svn, batches

_FEWEST_FILES_EXPORTED = 40
_MOST_SPARE_BYTES_EXPORTED = 50_000_000
_LINK = b"link "
_MIXED_LINE_ENDS = "E135000"
_CONTROL = re.compile("[\0-\x1f\x7f\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class SubversionSource:
    svn: Svn
    url: str
    revision: int

    def target(self, path: str) -> str:
        """Pegged, so that svn neither follows history to another place nor reads an `@` in the name."""
        return f"{self.url}/{quote(path)}".removesuffix("/") + f"@{self.revision}"

    def listing(self, directories: Collection[str]) -> Iterator[Entry]:
        return self._list(list(directories), "files")

    def walk(self, directories: Collection[str], limit: int) -> list[Entry]:
        with closing(self._list(list(directories), "infinity")) as entries:
            return list(islice(entries, limit))

    def fetch(self, entries: Sequence[Entry]) -> Iterator[tuple[str, Blob]]:
        contents = self._export(entries) if len(entries) >= _FEWEST_FILES_EXPORTED else {}
        rest = [entry for entry in entries if entry.path not in contents]
        for batch in batches([self.target(entry.path) for entry in rest]):
            contents.update(self._cat(rest[batch]))
        properties = self.properties(
            [path for path, content in contents.items() if content.startswith(_LINK)]
        )
        for path, content in contents.items():
            is_link = "svn:special" in properties.get(path, ())
            yield path, Blob(content.removeprefix(_LINK) if is_link else content, is_link)

    def properties(self, paths: Sequence[str]) -> dict[str, dict[str, str]]:
        targets = list(map(self.target, paths))
        return {
            self._relative(target.attrib["path"]): {each.attrib["name"]: each.text or "" for each in target}
            for batch in batches(targets)
            for target, _ in self.svn.elements({"target"}, "proplist", "--verbose", *targets[batch])
        }

    def blame(self, path: str, first: int, last: int) -> list[Blame]:
        target = self.target(path)
        with suppress(ForgehandError):  # svn refuses to blame a binary file.
            # What was said before a copy was said of a place that may be outside the URL.
            subjects = {
                entry.get("revision"): entry.findtext("msg", "").strip().partition("\n")[0]
                for entry, _ in self.svn.elements({"logentry"}, "log", "--stop-on-copy", target)
            }
            return [
                Blame(
                    number,
                    commit.attrib["revision"],
                    commit.findtext("author", ""),
                    commit.findtext("date", "")[:10],
                    subjects.get(commit.get("revision"), ""),
                )
                for commit, line in self.svn.elements({"commit"}, "blame", target)
                if first <= (number := int(line.attrib["line-number"])) <= last
            ]
        return []

    def _relative(self, url: str) -> str:
        return unquote(url).removeprefix(unquote(self.url)).removeprefix("/")

    def _list(self, directories: list[str], depth: str) -> Generator[Entry]:
        """A directory that is absent, or that the user may not read, has no files."""
        directories = [directory for directory in directories if not _CONTROL.search(directory)]
        targets = list(map(self.target, directories))
        for batch in batches(targets):
            try:
                yield from self._entries(targets[batch], depth)
            except ForgehandError as error:
                if error.category not in ("subversion_not_found", "subversion_refused"):
                    raise
                if error.category == "subversion_refused" and len(targets[batch]) > 1:
                    for directory in directories[batch]:  # A refusal ends the whole batch.
                        yield from self._list([directory], depth)

    def _entries(self, targets: list[str], depth: str) -> Iterator[Entry]:
        for entry, listed in self.svn.elements({"entry"}, "list", f"--depth={depth}", *targets):
            if entry.get("kind") == "file":
                path = posixpath.join(self._relative(listed.attrib["path"]), entry.findtext("name", ""))
                version = "".join(commit.attrib["revision"] for commit in entry.iter("commit"))
                yield Entry(path, int(entry.findtext("size", "0")), version)

    def _cat(self, entries: Sequence[Entry]) -> Iterator[tuple[str, bytes]]:
        """svn prints the files back to back, so only their sizes part them."""
        try:
            with self.svn.stream(
                "cat", "--ignore-keywords", *(self.target(e.path) for e in entries)
            ) as output:
                contents = [output.read(entry.size) for entry in entries]
                is_exact = not output.read(1) and list(map(len, contents)) == [e.size for e in entries]
        except ForgehandError as error:
            if _MIXED_LINE_ENDS not in error.message:
                raise
            is_exact = False
        if is_exact:
            yield from zip((entry.path for entry in entries), contents, strict=True)
        elif middle := len(entries) // 2:  # A file whose line ends belie its svn:eol-style changes size.
            yield from self._cat(entries[:middle])
            yield from self._cat(entries[middle:])
        else:
            with self._exported(entries[0].path) as file:
                yield entries[0].path, b"" if file.is_symlink() else file.read_bytes()

    def _export(self, entries: Sequence[Entry]) -> dict[str, bytes]:
        """`cat` connects anew for each file, so many are better had by exporting the folder that holds them."""
        folder = common_folder(entry.path for entry in entries)
        limit = min(len(entries) * 20, MAX_FILES * 2)
        held = self.walk([folder], limit)
        spare = sum(entry.size for entry in held) - sum(entry.size for entry in entries)
        if len(held) < limit and spare <= _MOST_SPARE_BYTES_EXPORTED:
            # An export fails on a name that this machine's disk or locale cannot hold, where `cat` does not.
            with suppress(ForgehandError), self._exported(folder) as root:
                files = {entry: root / entry.path.removeprefix(folder).lstrip("/") for entry in entries}
                return {entry.path: file.read_bytes() for entry, file in files.items() if _holds(file, entry)}
        return {}

    @contextmanager
    def _exported(self, path: str) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="forgehand-") as scratch:
            copy = Path(scratch, "export").resolve()
            self.svn.run(
                "export", "-q", "--ignore-externals", "--ignore-keywords", self.target(path), f"{copy}@"
            )
            yield copy


def _holds(file: Path, entry: Entry) -> bool:
    return os.path.realpath(file) == str(file) and file.is_file() and file.stat().st_size == entry.size
