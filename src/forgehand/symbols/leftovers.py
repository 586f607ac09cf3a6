"""Find the uses that a removed definition leaves behind.

A shared name proves nothing. A use counts only if the language's scoping ties it to the removed
definition, and nothing else in the tree could supply the name.
"""

import builtins
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from posixpath import dirname
from typing import NamedTuple

from forgehand.symbols.imports import imports_file
from forgehand.symbols.index import ChangeIndex, seems_to_define
from forgehand.symbols.languages import family_of, is_comment, module_of
from forgehand.symbols.occurrences import Occurrence, Role, occurrences
from forgehand.symbols.outline import Definition
from forgehand.symbols.words import is_compound
from forgehand.vcs.change import FileChange, Match

_MOST_FILES = 40
_MODULAR = ("python", "javascript", "rust")
_IMPLICIT_SELF = ("java", "c_sharp", "c", "ruby")
_OPEN_MODULE = r"import \*|export \*|::\*|def __getattr__|globals\(\)|sys\.modules|include!|import \. "
_OPEN_TYPE = (
    r"__getattr|setattr\(|method_missing|define_method|lombok|Object\.assign|\bpartial class|\bDeref\b"
)
_OVERRIDE = r"(?i)\boverride\b|\bsuper\b"
_HAS_BASES = r"\b(?:extends|implements)\b|\bclass \w+\s*[(:<]\s*\w"


class Removal(NamedTuple):
    file: FileChange
    definition: Definition


class Leftover(NamedTuple):
    path: str
    line: int
    certain: bool


_Seen = Mapping[str, Sequence[Occurrence]]
"""One name's occurrences by path."""


def leftovers(index: ChangeIndex, files: Sequence[FileChange]) -> Iterator[tuple[Removal, list[Leftover]]]:
    suspects = {
        (edit.file.path, each.owner, each.name): (removal, paths)
        for edit in index.edits(files)
        for each in edit.removed
        if (paths := _paths(removal := Removal(edit.file, each), index.mentions(files)[each.name]))
    }
    names_by_path: dict[str, set[str]] = defaultdict(set)
    for removal, paths in suspects.values():
        for path in paths:
            names_by_path[path] |= {removal.definition.name, module_of(removal.file.old_path)}
    read = cache(lambda path: occurrences(path, index.head.text(path), names_by_path[path]))

    for removal, paths in suspects.values():
        if any(read(path) is None for path in paths):
            continue
        name, module = removal.definition.name, module_of(removal.file.old_path)
        seen = {path: (read(path) or {}).get(name, []) for path in paths}
        if removal.definition.owner:
            found = _of_member(index, removal, seen)
        else:
            found = _of_top_level(
                index, removal, seen, {path: (read(path) or {}).get(module, []) for path in paths}
            )
        if uses := sorted(set(found)):
            yield removal, uses


def _paths(removal: Removal, matches: Sequence[Match]) -> list[str]:
    """The files to read: those that may define the name first, then the nearest."""
    name, origin = removal.definition.name, removal.file.old_path
    family = family_of(origin)
    code = [
        match for match in matches if family_of(match.path) == family and not is_comment(match.text, family)
    ]
    definers = {match.path for match in code if seems_to_define(match, name)}
    paths = {match.path for match in code}
    return sorted(
        paths, key=lambda path: (path != origin, path not in definers, dirname(path) != dirname(origin), path)
    )[:_MOST_FILES]


def _of_top_level(index: ChangeIndex, removal: Removal, seen: _Seen, modules: _Seen) -> Iterator[Leftover]:
    origin, name = removal.file.old_path, removal.definition.name
    family = family_of(origin)

    def from_origin(path: str, each: Occurrence) -> bool:
        return each.role == "imports" and imports_file(each.statement, path, origin, index.head.exists)

    in_scope = {path: here for path, here in seen.items() if _shares_scope(path, origin)}
    if _is_still_supplied(index, removal, in_scope):
        return
    # A plain name may be a built-in, a global or a library's, which the definition only hid.
    is_unique = not hasattr(builtins, name) if family == "python" else family == "go" or is_compound(name)
    for path, here in seen.items():
        qualifiers: list[str | None] = []
        if path in in_scope and is_unique and not _binds_bare(here):
            qualifiers.append(None)
        if any(from_origin(path, each) for each in modules[path]) and not _binds_bare(
            modules[path], ("binds",)
        ):
            qualifiers.append(module_of(origin))
        for each in here:
            if from_origin(path, each) or (each.role == "uses" and each.qualifier in qualifiers):
                yield Leftover(path, each.line, certain=True)


def _shares_scope(path: str, origin: str) -> bool:
    """Whether a file sees another's top-level names without importing them."""
    family = family_of(origin)
    if family in _MODULAR:
        return path == origin
    return dirname(path) == dirname(origin) if family in ("go", "java") else True


def _binds_bare(here: Sequence[Occurrence], roles: Sequence[Role] = ("binds", "imports", "probes")) -> bool:
    return any(each.role in roles and each.qualifier is None for each in here)


def _is_still_supplied(index: ChangeIndex, removal: Removal, in_scope: _Seen) -> bool:
    origin, name = removal.file.old_path, removal.definition.name
    if family_of(origin) not in _MODULAR:
        return any(
            each.name == name and not each.owner
            for path in in_scope
            for each in index.head.parsed(path).definitions
        )
    if re.search(_OPEN_MODULE, index.head.text(origin)):
        return True
    return _binds_bare(in_scope.get(origin, ()))


def _of_member(index: ChangeIndex, removal: Removal, seen: _Seen) -> Iterator[Leftover]:
    file, member = removal
    family = family_of(file.path)
    owner = next(
        (each for each in index.head.parsed(file.path).definitions if each.name == member.owner), None
    )
    old_lines = index.base.lines(file.old_path)
    if (
        any(each.role in ("binds", "quotes") for here in seen.values() for each in here)
        or (owner is None and family not in ("go", "rust"))
        or re.search(_OPEN_TYPE, index.head.text(file.path))
        or re.search(_OVERRIDE, "\n".join(old_lines[member.first - 1 : member.last]))
        or (family == "rust" and _implements_trait(old_lines[: member.first]))
    ):
        return
    header = " ".join(index.head.lines(file.path)[owner.name_line - 1 : owner.body_line]) if owner else ""
    cannot_inherit = member.name.startswith("_") or not re.search(_HAS_BASES, header)
    selves = (
        ("self", "Self", "this", "cls", None) if family in _IMPLICIT_SELF else ("self", "Self", "this", "cls")
    )
    for path, here in seen.items():
        for each in (each for each in here if each.role == "uses"):
            is_inside = path == file.path and (
                owner is None or family == "rust" or owner.first <= each.line <= owner.last
            )
            if each.qualifier == member.owner or (is_inside and each.qualifier in selves):
                yield Leftover(path, each.line, certain=cannot_inherit)
            elif (
                each.qualifier is not None
                and is_compound(member.name)
                and member.owner in index.head.text(path)
            ):
                yield Leftover(path, each.line, certain=False)


def _implements_trait(lines_above: Sequence[str]) -> bool:
    opening = next(
        (
            line
            for line in reversed(lines_above)
            if re.match(r"\s*(?:impl|enum|struct|pub (?:enum|struct))\b", line)
        ),
        "",
    )
    return " for " in opening
