"""Remaining uses of a method, field or constant that a type lost."""

import re
from collections.abc import Iterator, Sequence
from posixpath import dirname

from forgehand.symbols.index import ChangeIndex
from forgehand.symbols.languages import family_of
from forgehand.symbols.leftovers.removals import Leftover, Removal
from forgehand.symbols.words import is_compound

_SELVES = ("self", "Self", "this", "cls")
_OPEN_TYPE = (
    r"__getattr|setattr\(|method_missing|define_method|\n\s*(?:include|extend) [A-Z]|lombok|Object\.assign"
    r"|\bpartial class|\bDeref\b|import static .*\*|using static"
)
_OVERRIDE = r"(?i)\boverride\b|\bsuper\b"


def uses_of_member(index: ChangeIndex, removal: Removal) -> Iterator[Leftover]:
    if _is_still_supplied(index, removal):
        return
    origin, member = removal.file.path, removal.definition
    family = family_of(origin)
    owner = next((each for each in index.head.parsed(origin).definitions if each.name == member.owner), None)
    if owner is None and family not in ("go", "rust"):
        return
    is_distinct = is_compound(member.name)
    cannot_inherit = member.name.startswith("_") or not (owner and owner.base)
    may_omit_self = family in ("java", "c_sharp") or (family in ("c", "ruby") and is_distinct)
    for path, here in removal.seen.items():
        is_private_to_package = (
            family == "go" and member.name[0].islower() and dirname(path) == dirname(origin)
        )
        for each in (each for each in here if each.role == "uses"):
            is_inside = path == origin and (
                not owner or family == "rust" or owner.first <= each.line <= owner.last
            )
            is_on_self = each.qualifier in _SELVES or (each.qualifier is None and may_omit_self)
            if each.qualifier == member.owner or (is_inside and is_on_self):
                yield Leftover(path, each.line, certain=cannot_inherit)
            elif each.qualifier is not None and is_private_to_package:
                yield Leftover(path, each.line, certain=True)
            elif each.qualifier is not None and is_distinct and member.owner in index.head.text(path):
                yield Leftover(path, each.line, certain=False)


def _is_still_supplied(index: ChangeIndex, removal: Removal) -> bool:
    """Receivers' types are unknown, so any other trace of the name may be what its users mean."""
    file, member = removal.file, removal.definition
    old_lines = index.base.lines(file.old_path)
    return bool(
        any(each.role != "uses" for here in removal.seen.values() for each in here)
        or re.search(_OPEN_TYPE, index.head.text(file.path))
        or re.search(_OVERRIDE, "\n".join(old_lines[member.first - 1 : member.last]))
        or (family_of(file.path) == "rust" and _belongs_to_trait(old_lines[: member.first]))
    )


def _belongs_to_trait(lines_above: Sequence[str]) -> bool:
    opener = r"\s*(?:(?:pub\S*|unsafe) )*(?:impl|trait|enum|struct)\b"
    opening = next((line for line in reversed(lines_above) if re.match(opener, line)), "")
    return re.search(r"\b(?:for|trait)\b", opening) is not None
