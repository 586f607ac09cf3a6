"""What a later process needs in order to go on with a workspace."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from forgehand.failures import ForgehandError

_FILE = "state.json"


@dataclass(frozen=True, slots=True)
class Merge:
    base: str
    draft: str
    """A commit of the merge as git left it, markers and all."""
    conflicts: Sequence[str]


@dataclass(frozen=True, slots=True)
class State:
    object_format: str
    opened: str
    pushed: str
    head: str
    merge: Merge | None = None
    written: Sequence[str] = ()
    """Paths given to `write`, which are never taken for build output."""

    @property
    def floor(self) -> str:
        """The commit that edits are measured from."""
        return self.merge.draft if self.merge else self.head

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            fields = json.loads((folder / _FILE).read_bytes())
            return cls(**fields | {"merge": fields["merge"] and Merge(**fields["merge"])})
        except (OSError, ValueError, LookupError, TypeError):
            raise ForgehandError("no_workspace", f"{folder} holds no whole workspace.") from None

    def save(self, folder: Path) -> None:
        (draft := folder / f"{_FILE}.new").write_text(json.dumps(asdict(self)))
        draft.replace(folder / _FILE)
