"""Which file an import statement means."""

import posixpath
import re
import sys
from collections.abc import Callable, Iterator

from forgehand.symbols.languages import BY_SUFFIX, family_of, module_of
from forgehand.symbols.words import WORD

Exists = Callable[[str], bool]
_FROM = r"from\s+([\w.]+)\s+import\b"
_SCRIPT_SUFFIXES = [suffix for suffix, language in BY_SUFFIX.items() if language.family == "javascript"]


def python_module_paths(importer: str, dotted: str, exists: Exists) -> Iterator[str]:
    """The files that a dotted name can mean, the likeliest first."""
    name = dotted.lstrip(".")
    parents = importer.split("/")[:-1]
    if levels := len(dotted) - len(name):
        roots = ["/".join(parents[: max(len(parents) - levels + 1, 0)])]
    elif name.partition(".")[0] in sys.stdlib_module_names:
        return
    else:
        above = ("/".join(parents[:depth]) for depth in range(len(parents), -1, -1))
        roots = [
            root
            for directory in above
            if not directory or not exists(f"{directory}/__init__.py")
            for root in (directory, posixpath.join(directory, "src"), posixpath.join(directory, "lib"))
        ]
    for root in roots:
        stem = posixpath.join(root, *name.split(".")) if name else root
        yield posixpath.join(stem, "__init__.py")
        yield f"{stem}.py"


def imports_from(statement: str, importer: str, target: str, exists: Exists) -> bool:
    """Whether a statement takes names from a file, which need not exist any more."""
    match family_of(importer):
        case "python":
            source = re.match(_FROM, statement)
            return source is not None and _is_python_name_of(source[1], importer, target, exists)
        case "javascript":
            return any(_is_specifier_of(each, importer, target, exists) for each in _quoted(statement))
        case "go":
            package = f"/{posixpath.dirname(target)}"
            under_own_name = re.findall(r'(?m)(?:^|\(|import)[ \t]*"([^"\n]+)"', statement)
            return any(each.endswith(package) and "." in each for each in under_own_name)
        case "java":
            packages = re.findall(r"((?:[a-z]\w*\.)+)[A-Z]", statement)
            return any(
                f"/{posixpath.dirname(target)}/".endswith("/" + each.replace(".", "/")) for each in packages
            )
        case "rust":
            is_same_crate = importer.rpartition("src/")[0] == target.rpartition("src/")[0]
            is_relative = re.search(r"\buse\s+(?:crate|super|self)::", statement) is not None
            return is_same_crate and is_relative and module_of(target) in WORD.findall(statement)
    return False


def imports_module(statement: str, importer: str, target: str, exists: Exists) -> bool:
    """Whether a statement lets the importer write `module.name` for a file's names."""
    if family_of(importer) != "python":
        return imports_from(statement, importer, target, exists)
    if source := re.match(_FROM, statement):
        package = source[1] if source[1].endswith(".") else f"{source[1]}."
        names = [package + name for name in WORD.findall(statement[source.end() :])]
    else:
        names = re.findall(r"[\w.]+", statement)[1:]
    return any(_is_python_name_of(name, importer, target, exists) for name in names)


def _is_python_name_of(dotted: str, importer: str, target: str, exists: Exists) -> bool:
    paths = list(python_module_paths(importer, dotted, exists))
    return target in paths and next(filter(exists, paths), target) == target


def _quoted(statement: str) -> list[str]:
    return re.findall(r"""["']([^"'\n]+)["']""", statement)


def _is_specifier_of(specifier: str, importer: str, target: str, exists: Exists) -> bool:
    stem, wanted = (_without_suffix(each).removesuffix("/index") for each in (target, specifier))
    if specifier.startswith("."):
        is_match = posixpath.normpath(posixpath.join(posixpath.dirname(importer), wanted)) == stem
    else:
        is_match = specifier.startswith(("@/", "~/")) and f"/{stem}".endswith(wanted[1:])
    rivals = (stem + index + suffix for index in ("", "/index") for suffix in _SCRIPT_SUFFIXES)
    return is_match and not any(exists(path) for path in rivals if path != target)


def _without_suffix(path: str) -> str:
    return re.sub(r"\.[cm]?[jt]sx?$", "", path)
