"""Names inside one depot path, and how Perforce spells them."""

import re
from dataclasses import dataclass
from typing import Self

from forgehand.failures import ForgehandError
from forgehand.vcs.paths import inside, path_text

_RESERVED = re.compile(r"[@#*%]")
_ESCAPED = re.compile(rb"%(40|23|2A|25)", re.IGNORECASE)
_UNSPEAKABLE = re.compile("\\.\\.\\.|[\0-\x1f\x7f\ud800-\udfff]")
_FOLDER = re.compile(r"//(?:(?:[^/@#*%]|%(?:40|23|2A|25))+/)+", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Depot:
    prefix: bytes
    """Such as `//depot/main/`."""
    ignores_case: bool

    @classmethod
    def at(cls, depot_path: str, *, ignores_case: bool) -> Self:
        prefix = depot_path.removesuffix("/...").removesuffix("/") + "/"
        if not _FOLDER.fullmatch(prefix) or _UNSPEAKABLE.search(prefix) or inside(prefix[2:]) != prefix[2:-1]:
            message = f"`{depot_path}` should name one folder of a depot, such as `//depot/main/...`."
            raise ForgehandError("invalid_config", message)
        return cls(prefix.encode(), ignores_case)

    def folder(self, path: str) -> bytes | None:
        """Ends with a slash. None for a name that would be read as a wildcard, or as two arguments."""
        if _UNSPEAKABLE.search(path):
            return None
        escaped = _RESERVED.sub(lambda found: f"%{ord(found[0]):02X}", path)
        return self.prefix + (f"{escaped}/".encode() if path else b"")

    def path(self, depot_file: bytes) -> str | None:
        """None for a file outside."""
        start, rest = depot_file[: len(self.prefix)], depot_file[len(self.prefix) :]
        if start != self.prefix and not (self.ignores_case and start.lower() == self.prefix.lower()):
            return None
        return path_text(_ESCAPED.sub(lambda found: bytes([int(found[1], 16)]), rest))
