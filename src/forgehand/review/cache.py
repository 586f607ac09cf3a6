"""What a model said of each piece, kept by content so that nothing is paid for twice."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from hashlib import sha256
from typing import Protocol

from pydantic import ValidationError

from forgehand.result import Record
from forgehand.review.pieces import Piece
from forgehand.review.submission import Claim, NothingFound


class Memory(Protocol):
    def recall(self, keys: Collection[str]) -> dict[str, str]: ...

    def remember(self, values: Mapping[str, str]) -> None: ...


class Entry(Record):
    summary: str = ""
    claims: tuple[Claim, ...] = ()
    """Not findings: they are anchored again at each use, as their lines may have moved."""
    prose: NothingFound | None = None
    depends_on: tuple[str, ...] = ()
    """Keys of other pieces that a claim may rest on. The entry lapses when one of them changes."""


def key_of(*parts: str) -> str:
    return sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:24]


def piece_key(identity: str, piece: Piece, guidance: Mapping[str, str]) -> str:
    """Line numbers are left out, so that a rebase or an edit elsewhere in a caller's file costs nothing."""
    file = piece.file
    return key_of(
        identity,
        repr((file.path, file.old_path, file.status, file.kind, file.mode_change)),
        *guidance.values(),
        *(line.kind + line.text for hunk in file.hunks for line in hunk.lines),
        *(text for passage in piece.evidence for text in (passage.path, *passage.lines)),
    )


def valid_entries(memory: Memory, keys: Collection[str]) -> dict[str, Entry]:
    current, entries = set(keys), {}
    for key, value in memory.recall(current).items():
        with suppress(ValidationError):  # It may come from a comment that someone edited.
            entries[key] = Entry.model_validate_json(value)
    return {key: entry for key, entry in entries.items() if current.issuperset(entry.depends_on)}


class CarriedMemory:
    """Adds the answers that travel with a pull request, since a fresh runner has none of its own."""

    def __init__(self, local: Memory, carried: Mapping[str, str]) -> None:
        self._local = local
        self._carried = carried
        self.used: dict[str, str] = {}

    def recall(self, keys: Collection[str]) -> dict[str, str]:
        found = self._local.recall(keys) | {key: self._carried[key] for key in keys if key in self._carried}
        self.used |= found
        return found

    def remember(self, values: Mapping[str, str]) -> None:
        self._local.remember(values)
        self.used |= values
