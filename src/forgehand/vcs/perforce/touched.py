"""The files of a changelist, and the versions that they replace or come from."""

from collections.abc import Iterator, Sequence
from itertools import count, takewhile
from typing import NamedTuple

from forgehand.vcs.central.files import Entry
from forgehand.vcs.central.revision import Touched
from forgehand.vcs.perforce.client import text
from forgehand.vcs.perforce.depot import Depot
from forgehand.vcs.perforce.records import Record
from forgehand.vcs.perforce.source import DELETIONS, PerforceSource, entry_of

BRANCHED = ("branch", "import")
_ADDITIONS = ("add", "move/add", *BRANCHED)
_SOURCE_RECORDS = (b"moved from", b"branch from", b"add from", b"copy from")


class File(NamedTuple):
    entry: Entry
    depot_file: bytes
    rev: bytes
    """For a shelved file, the one that it was opened at."""
    action: str
    type: str
    moved_from: bytes


def files_of(described: Record, depot: Depot, shelf: bytes | None) -> Iterator[File]:
    for n in takewhile(lambda n: f"depotFile{n}" in described, count()):
        depot_file, rev = described[f"depotFile{n}"], described.get(f"rev{n}", b"none")
        if path := depot.path(depot_file):
            action, file_type = text(described, f"action{n}"), text(described, f"type{n}")
            version = depot_file + (shelf or b"#" + rev)
            entry = entry_of(path, version, described.get(f"fileSize{n}"), file_type, action)
            yield File(entry, depot_file, rev, action, file_type, described.get(f"fromFile{n}", b""))


def touched_by(earlier: PerforceSource, files: Sequence[File], *, is_shelf: bool) -> Touched:
    at = b"@%d" % earlier.changelist
    sources = _sources(earlier, [file for file in files if file.action in _ADDITIONS], is_shelf=is_shelf)
    changed = [file for file in files if file.action not in _ADDITIONS or not is_shelf]
    versions = [file.depot_file + (b"#" + file.rev if is_shelf else at) for file in changed]
    paths = {file.entry.path for file in changed}
    versions += {source + at for source in sources.values() if earlier.depot.path(source) not in paths}
    known = {entry.path: (entry, file_type) for entry, file_type in earlier.stat(versions)}
    before, origins, modes = {}, {}, {}
    for file in files:
        path = file.entry.path
        if was := known.get(path):
            before[path] = was[0]
        elif path in sources and (was := known.get(earlier.depot.path(sources[path]) or "")):
            origins[path] = was[0]
        if was and was[1] != file.type and file.action not in DELETIONS:
            modes[path] = was[1], file.type
    after = {file.entry.path: file.entry for file in files if file.action not in DELETIONS}
    return Touched(before, after, origins, modes)


def _sources(earlier: PerforceSource, added: Sequence[File], *, is_shelf: bool) -> dict[str, bytes]:
    """For each new path, the depot file that it came from, if that is inside the depot path."""
    sources = {file.entry.path: file.moved_from for file in added}
    versions = (
        [] if is_shelf else [file.depot_file + b"#" + file.rev for file in added if not file.moved_from]
    )
    for record in earlier.p4.each("filelog", "-m", "1", files=versions):
        links = {how: record[f"file{key[3:]}"] for key, how in record.items() if key.startswith("how0,")}
        if path := earlier.depot.path(record["depotFile"]):
            sources[path] = next((links[how] for how in _SOURCE_RECORDS if how in links), b"")
    return {path: source for path, source in sources.items() if earlier.depot.path(source)}
