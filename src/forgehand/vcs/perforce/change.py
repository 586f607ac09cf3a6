"""What one changelist, submitted or shelved, does under one depot path."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from forgehand.failures import ForgehandError
from forgehand.vcs.central.files import Files, common_folder
from forgehand.vcs.central.revision import Revision, assemble
from forgehand.vcs.limits import check_count
from forgehand.vcs.perforce.client import P4, Connection, text
from forgehand.vcs.perforce.depot import Depot
from forgehand.vcs.perforce.records import Record
from forgehand.vcs.perforce.source import PerforceSource
from forgehand.vcs.perforce.touched import BRANCHED, File, files_of, touched_by

_MOST_FILES_BRANCHED_AS_ADDS = 1_000


@contextmanager
def perforce_change(
    connection: Connection, depot_path: str, changelist: int, env: Mapping[str, str]
) -> Iterator[Revision]:
    """Nothing outside the depot path is read. A changelist that changed nothing inside it has no files."""
    yield read_changelist(*P4.to(connection, env).greeted(), depot_path, changelist)


def read_changelist(p4: P4, info: Record, depot_path: str, number: int) -> Revision:
    depot = Depot.at(depot_path, ignores_case=info.get("caseHandling") == b"insensitive")
    described = _describe(p4, number)
    is_shelf = described.get("status") != b"submitted"
    files = list(files_of(described, depot, b"@=%d" % number if is_shelf else None))
    earlier = PerforceSource(p4, depot, _latest(p4, depot) if is_shelf else number - 1)
    label = f"{'shelved ' if is_shelf else ''}changelist {number} of {depot.prefix.decode()}..."
    if not files:
        label += ", which changes nothing there"
    elif _makes_branch(earlier, files):
        files, label = [f for f in files if f.action not in BRANCHED], f"{label}, which makes a branch"
    check_count(sum(file.action != "move/delete" for file in files))
    touched = touched_by(earlier, files, is_shelf=is_shelf)
    if is_shelf:
        absent = dict.fromkeys(file.entry.path for file in files)
        base = Files(replace(earlier, overrides={**absent, **touched.before}))
        head = Files(replace(earlier, overrides={**absent, **touched.after}))
    else:
        base, head = Files(earlier), Files(replace(earlier, changelist=number))
    base.know([*touched.origins.values(), *touched.before.values()])
    head.know(touched.after.values())
    return assemble(
        base,
        head,
        touched,
        label=label,
        number=number,
        author=text(described, "user"),
        description=text(described, "desc"),
        # A shelf's author chooses the revisions that it starts from, and so must not choose the settings.
        trusted=Files(earlier) if is_shelf else None,
    )


def _describe(p4: P4, number: int) -> Record:
    if number < 1:
        raise ForgehandError("perforce_not_found", "The first changelist is 1.")
    described = p4.one("describe", "-s", str(number))
    if described.get("status") != b"submitted":
        described = p4.one("describe", "-s", "-S", str(number))
    if "depotFile0" in described:
        return described
    if described.get("changeType") == b"restricted" or "no permission" in text(described, "desc"):
        raise ForgehandError(
            "perforce_refused", f"Changelist {number} is restricted, and this user may not see it."
        )
    if described.get("status") != b"submitted":
        raise ForgehandError("perforce_pending", f"Changelist {number} is pending and has no shelved files.")
    return described


def _latest(p4: P4, depot: Depot) -> int:
    records = p4.each("changes", "-m", "1", "-s", "submitted", files=[depot.prefix + b"..."])
    return max((int(record["change"]) for record in records), default=0)


def _makes_branch(earlier: PerforceSource, files: Sequence[File]) -> bool:
    """Whether the branched files fill the whole depot path, or a large new folder. A merge branches files too."""
    branched = [file.entry.path for file in files if file.action in BRANCHED]
    folder = common_folder(branched) if len(branched) > _MOST_FILES_BRANCHED_AS_ADDS else ""
    return bool(branched) and not earlier.walk([folder], 1)
