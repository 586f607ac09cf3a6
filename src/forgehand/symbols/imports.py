"""Which file an import statement means."""

import posixpath
import re
import sys
from collections.abc import Callable, Iterator

from forgehand.symbols.languages import family_of, module_of
from forgehand.symbols.words import WORD

Exists = Callable[[str], bool]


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


def imports_file(statement: str, importer: str, target: str, exists: Exists) -> bool:
    """Whether a statement imports a file, or from it. The file itself need not exist any more."""
    match family_of(importer):
        case "python":
            return any(
                next(
                    (
                        path
                        for path in python_module_paths(importer, dotted, exists)
                        if path == target or exists(path)
                    ),
                    None,
                )
                == target
                for dotted in _python_modules(statement)
            )
        case "javascript":
            return any(_is_specifier_of(each, importer, target) for each in _quoted(statement))
        case "go":
            return any(
                each.endswith(f"/{posixpath.dirname(target)}") and "." in each for each in _quoted(statement)
            )
        case "java":
            names = re.findall(r"[\w.]+\.\w+", statement)
            package = posixpath.dirname(target)
            return any(
                f"/{package}".endswith("/" + re.split(r"\.[A-Z]", name)[0].replace(".", "/"))
                for name in names
            )
        case "rust":
            words = WORD.findall(statement)
            return module_of(target) in words and not {"crate", "super", "self"}.isdisjoint(words[:4])
    return False


def _python_modules(statement: str) -> list[str]:
    if found := re.match(r"from\s+([\w.]+)\s+import(.*)", statement, re.DOTALL):
        source = found[1]
        prefix = source if source.endswith(".") else f"{source}."
        return [source, *(prefix + name for name in WORD.findall(found[2]))]
    return re.findall(r"[\w.]+", statement)[1:]


def _quoted(statement: str) -> list[str]:
    return re.findall(r"""["']([^"'\n]+)["']""", statement)


def _is_specifier_of(specifier: str, importer: str, target: str) -> bool:
    stem = _without_suffix(target).removesuffix("/index")
    wanted = _without_suffix(specifier).removesuffix("/index")
    if specifier.startswith(("@/", "~/")):
        return f"/{stem}".endswith(wanted[1:])
    return (
        specifier.startswith(".")
        and posixpath.normpath(posixpath.join(posixpath.dirname(importer), wanted)) == stem
    )


def _without_suffix(path: str) -> str:
    return re.sub(r"\.[cm]?[jt]sx?$", "", path)
