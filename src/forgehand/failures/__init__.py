"""Every way a command can fail, each with what happened and what to do next."""

import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files


@dataclass(frozen=True, slots=True)
class Category:
    name: str
    title: str
    explanation: str
    next_step: str


@cache
def catalogue() -> dict[str, Category]:
    return {
        name: Category(name, **entry)
        for file in sorted((files(__package__) / "catalogue").iterdir(), key=lambda file: file.name)
        for name, entry in tomllib.loads(file.read_text(encoding="utf-8")).items()
    }


class ForgehandError(Exception):
    """A failure that the user can act on. `category` names an entry of the catalogue.

    `next_step` replaces the entry's own where the caller knows a more exact one.
    `details` is long or verbatim material, which a comment shows collapsed.
    """

    def __init__(self, category: str, message: str, *, next_step: str = "", details: str = "") -> None:
        super().__init__(message)
        entry = catalogue()[category]
        self.category = category
        self.message = message
        self.next_step = next_step or entry.next_step
        self.details = details
