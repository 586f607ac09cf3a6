"""The user's own client workspace."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from forgehand.failures import ForgehandError
from forgehand.vcs.central.revision import Revision
from forgehand.vcs.perforce.change import read_changelist
from forgehand.vcs.perforce.client import P4, text
from forgehand.vcs.perforce.records import Record


@dataclass(frozen=True, slots=True)
class Workspace:
    root: Path
    """The local folder of the depot path."""
    depot_path: str
    p4: P4
    info: Record

    @contextmanager
    def change(self, number: int) -> Iterator[Revision]:
        yield read_changelist(self.p4, self.info, self.depot_path, number)

    def pristine(self, path: str) -> bytes | None:
        had = f"{self.depot_path.removesuffix('...')}{path}#have".encode()
        records = list(self.p4.each("print", files=[had]))
        return b"".join(record.get("data", b"") for record in records) if records else None


def find_workspace(directory: Path, env: Mapping[str, str]) -> Workspace | None:
    """The line of the client's view that holds this directory, or its only line."""
    p4, info = P4(env, directory).greeted()
    client_root = info.get("clientRoot")
    if not client_root or not directory.resolve().is_relative_to(Path(os.fsdecode(client_root)).resolve()):
        return None
    view = {
        Path(os.fsdecode(line["path"])).parent.resolve(): text(line, "depotFile")
        for line in p4.each("where", files=[b"//%s/..." % info["clientName"]])
        if "unmap" not in line and line["depotFile"].endswith(b"/...")
    }
    holding = [root for root in view if directory.resolve().is_relative_to(root)]
    if not holding and len(view) != 1:
        message = "This folder of the workspace is not mapped to one depot path."
        raise ForgehandError("invalid_usage", message, next_step="Run the command in a folder that is.")
    root = min(holding or view)
    return Workspace(root, view[root], p4, info)
