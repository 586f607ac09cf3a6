"""Finds evaluations, and reads what it can of them without running any of their code."""

import ast
import os
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

from forgehand.failures import ForgehandError
from forgehand.result import Record

FOLDER = "forgehand-lab"
ENTRY = "evaluations.py"
RECORDINGS = "recordings"
_NOT_SOURCE = ("node_modules", "__pycache__", "site-packages")


class Outline(Record):
    folder: str
    evaluations: tuple[str, ...]
    scenarios: tuple[str, ...]
    """A name that the code computes is shown as `<computed from EXPRESSION>`."""
    placeholders: tuple[str, ...]
    errors: tuple[str, ...]
    has_lock: bool
    has_recordings: bool


def find_all(path: Path) -> list[Path]:
    """Those at or below `path`, or else the nearest above it in the same repository."""
    if not path.exists():
        raise ForgehandError("no_evaluation", f"{path} does not exist.")
    start = path.resolve().parent if path.is_file() else path.resolve()
    if below := [file.parent for file in _walk(start) if file.parts[-2:] == (FOLDER, ENTRY)]:
        return below
    for folder in (start, *start.parents):
        if (folder / FOLDER / ENTRY).is_file():
            return [folder / FOLDER]
        if (folder / ".git").exists():
            break
    raise ForgehandError("no_evaluation", f"There is no {FOLDER}/{ENTRY} in or around {start}.")


def find_one(path: Path) -> Path:
    if (path / FOLDER / ENTRY).is_file():
        return (path / FOLDER).resolve()
    first, *others = find_all(path)
    if others:
        names = ", ".join(os.path.relpath(folder.parent) for folder in (first, *others[:9]))
        raise ForgehandError(
            "invalid_usage", f"Several folders have evaluations: {names}.", next_step="Name one of them."
        )
    return first.resolve()


def outline(folder: Path) -> Outline:
    found: dict[str, list[str]] = {"Evaluation": [], "Scenario": [], "placeholder": []}
    errors = []
    for file in (file for file in own_files(folder) if file.suffix == ".py"):
        name = file.relative_to(folder)
        try:
            calls = [node for node in ast.walk(ast.parse(file.read_bytes())) if isinstance(node, ast.Call)]
        except (SyntaxError, ValueError, OSError, RecursionError, MemoryError) as error:
            errors.append(f"{name}: {str(error).replace('<unknown>, ', '')}")
            continue
        for call in sorted(calls, key=lambda call: (call.lineno, call.col_offset)):
            if (kind := getattr(call.func, "id", None) or getattr(call.func, "attr", "")) in found:
                found[kind].append(f"{name}:{call.lineno}: {_name(call)}" if kind.islower() else _name(call))
    return Outline(
        folder=str(folder),
        evaluations=tuple(found["Evaluation"]),
        scenarios=tuple(found["Scenario"]),
        placeholders=tuple(found["placeholder"]),
        errors=tuple(errors),
        has_lock=(folder / "uv.lock").is_file(),
        has_recordings=(folder / RECORDINGS).is_dir(),
    )


def own_files(folder: Path) -> list[Path]:
    return [file for file in _walk(folder) if not file.is_relative_to(folder / RECORDINGS) and file.is_file()]


def digest_of(files: list[Path], folder: Path) -> str:
    digest = sha256()
    for file in files:
        digest.update(os.fsencode(file.relative_to(folder)) + sha256(file.read_bytes()).digest())
    return digest.hexdigest()[:16]


def _walk(top: Path) -> Iterator[Path]:
    for folder, folders, names in os.walk(top):
        is_environment = "pyvenv.cfg" in names
        folders[:] = sorted(
            f for f in folders if not (is_environment or f.startswith(".") or f in _NOT_SOURCE)
        )
        yield from (Path(folder, name) for name in sorted(names) if not name.startswith("."))


def _name(call: ast.Call) -> str:
    given = [*call.args, *(keyword.value for keyword in call.keywords if keyword.arg in ("name", "what"))]
    if not given:
        return "?"
    first = given[0]
    return str(first.value) if isinstance(first, ast.Constant) else f"<computed from {ast.unparse(first)}>"
