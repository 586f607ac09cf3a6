"""The user's own working copy."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

from forgehand.failures import ForgehandError
from forgehand.vcs.central.revision import Revision
from forgehand.vcs.subversion.change import subversion_change
from forgehand.vcs.subversion.client import Svn


@dataclass(frozen=True, slots=True)
class SubversionCopy:
    root: Path
    env: Mapping[str, str] = field(repr=False)

    def change(self, number: int) -> AbstractContextManager[Revision]:
        ((entry, _),) = Svn(None, self.env).elements({"entry"}, "info", f"{self.root}@")
        return subversion_change(entry.findtext("url", ""), number, None, self.env)

    def pristine(self, path: str) -> bytes | None:
        try:
            return Svn(None, self.env).run("cat", f"{self.root / path}@BASE")
        except ForgehandError:  # The file is unversioned, or only scheduled to be added.
            return None
