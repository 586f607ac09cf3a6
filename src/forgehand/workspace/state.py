"""What a later process needs in order to go on with a workspace."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError

from forgehand.failures import ForgehandError

_FILE = "state.json"


class Merge(BaseModel):
    model_config = ConfigDict(defer_build=True)

    base: str
    draft: str
    """A commit of the merge as git left it, markers and all. Edits are measured from it."""
    conflicts: list[str]


class State(BaseModel):
    model_config = ConfigDict(defer_build=True)

    object_format: str
    opened: str
    pushed: str
    """The last commit that the origin is known to have."""
    head: str
    merge: Merge | None = None
    written: set[str] = set()
    """Paths given to `write`, which are never taken for build output."""

    @property
    def floor(self) -> str:
        """The commit that the work tree is compared with."""
        return self.merge.draft if self.merge else self.head

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            return cls.model_validate_json((folder / _FILE).read_bytes())
        except (OSError, ValidationError):
            raise ForgehandError("no_workspace", f"{folder} holds no whole workspace.") from None

    def save(self, folder: Path) -> None:
        (draft := folder / f"{_FILE}.new").write_text(self.model_dump_json(), encoding="utf-8")
        draft.replace(folder / _FILE)
