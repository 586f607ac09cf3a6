"""The vendors' SDKs import thousands of generated types at start-up, of which a chat uses few.

A package of theirs that only re-exports names is made to import each one when it is first asked for.
"""

import re
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType

_PACKAGES = re.compile(r"(?:openai|anthropic)\.(?:types|resources)(?:\..+)?")
_REEXPORT = re.compile(r"^from (\.+\w[\w.]*) import (\([^)]*\)|[\w ,]+)$", re.MULTILINE)
_INERT = re.compile(r"#.*|^from __future__ .*|^__all__ = \[[^]]*]", re.MULTILINE)


def load_sdks_lazily() -> None:
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)


class _Finder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if _PACKAGES.fullmatch(name) else None
        if spec and spec.origin and spec.origin.endswith("__init__.py"):
            spec.loader = _Loader(name, spec.origin)
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        source = _INERT.sub("", Path(self.path).read_text(encoding="utf-8"))
        if _REEXPORT.sub("", source).strip():
            super().exec_module(module)
            return
        homes = {
            alias or name: (home, name)
            for home, names in _REEXPORT.findall(source)
            for name, alias in re.findall(r"(\w+)(?: as (\w+))?", names)
        }
        submodules = {home.split(".")[1] for home, _ in homes.values()}

        def load(wanted: str) -> object:
            if wanted in submodules and wanted not in homes:
                return import_module(f".{wanted}", module.__name__)
            if wanted not in homes:
                raise AttributeError(f"module {module.__name__!r} has no attribute {wanted!r}")
            home, name = homes[wanted]
            vars(module)[wanted] = value = getattr(import_module(home, module.__name__), name)
            return value

        vars(module).update(__getattr__=load, __all__=list(homes))
