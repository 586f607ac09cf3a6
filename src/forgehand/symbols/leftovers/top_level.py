"""Remaining uses of a function, type or value that belonged to no type."""

import builtins
import re
from collections.abc import Iterator, Sequence
from posixpath import dirname

from forgehand.symbols.imports import imports_from, imports_module
from forgehand.symbols.index import ChangeIndex
from forgehand.symbols.languages import family_of, module_of
from forgehand.symbols.leftovers.removals import MODULAR, Leftover, Removal
from forgehand.symbols.occurrences import Occurrence
from forgehand.symbols.words import is_compound

_OPEN_MODULE = r"import \*|export \*|::\*|def __getattr__|globals\(\)|sys\.modules|include!|exports = require"
_WHOLESALE_IMPORT = r"\s*(?:#\s*include|using |require|import .*\*|import \. )"


def uses_of_top_level(index: ChangeIndex, removal: Removal) -> Iterator[Leftover]:
    if _is_still_supplied(index, removal):
        return
    origin, exists = removal.file.old_path, index.head.exists
    certain = not _may_come_from_a_library(index, removal)
    for path, here in removal.seen.items():
        qualifiers: list[str | None] = []
        if _shares_scope(path, origin) and _is_unmistakable(removal) and not _has_its_own(here):
            qualifiers.append(None)
        module = removal.module_seen[path]
        if all(each.role != "binds" for each in module) and any(
            each.statement and imports_module(each.statement, path, origin, exists) for each in module
        ):
            qualifiers.append(module_of(origin))
        for each in here:
            is_imported = each.role == "imports" and imports_from(each.statement, path, origin, exists)
            if is_imported or (each.role == "uses" and each.qualifier in qualifiers):
                yield Leftover(path, each.line, certain)


def _shares_scope(path: str, origin: str) -> bool:
    """Whether a file sees another's top-level names without importing them."""
    family = family_of(origin)
    if family in MODULAR:
        return path == origin
    return dirname(path) == dirname(origin) if family in ("go", "java") else True


def _is_unmistakable(removal: Removal) -> bool:
    """A bare name may also be a built-in or a global, which the definition only hid."""
    name, family = removal.definition.name, family_of(removal.file.old_path)
    if family == "python":
        return not hasattr(builtins, name)
    return family == "go" or is_compound(name) or (family in ("java", "c_sharp") and name[0].isupper())


def _has_its_own(here: Sequence[Occurrence]) -> bool:
    return any(each.role not in ("uses", "quotes") and each.qualifier in (None, "exports") for each in here)


def _is_still_supplied(index: ChangeIndex, removal: Removal) -> bool:
    origin, definition = removal.file.old_path, removal.definition
    family = family_of(origin)
    if family == "c" and _is_conditional(index.base.lines(origin)[: definition.first]):
        return True  # It stood in for a definition that some systems lack.
    if family in MODULAR and (
        _has_its_own(removal.seen[origin]) or re.search(_OPEN_MODULE, index.head.text(origin))
    ):
        return True
    if family == "python":
        return origin.endswith("__init__.py") and index.head.exists(f"{dirname(origin)}/{definition.name}.py")
    if family == "javascript":
        return False
    return any(
        each.name == definition.name and not (family == "go" and each.owner)
        for path in removal.seen
        if family != "go" or _shares_scope(path, origin)
        for each in index.head.parsed(path).definitions
    )


def _is_conditional(lines_above: Sequence[str]) -> bool:
    directives = re.findall(r"(?m)^ *# *(if|endif)(?!ndef \w*_H(?:PP)?_*$)", "\n".join(lines_above))
    return directives.count("if") > directives.count("endif")


def _may_come_from_a_library(index: ChangeIndex, removal: Removal) -> bool:
    """Where imports do not list names, a copy that was dropped for the library's own looks like a loss."""
    file = removal.file
    if family_of(file.old_path) in (*MODULAR, "go"):
        return False
    if file.status == "deleted" and family_of(file.old_path) != "java":
        return True
    involved = (each for each in index.change.files if each.path in removal.seen)
    return any(re.match(_WHOLESALE_IMPORT, line.text) for each in involved for line in each.lines("+"))
