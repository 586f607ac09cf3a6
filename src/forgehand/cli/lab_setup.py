"""The work of `lab init`, `lab inspect` and `skills install`."""

import os
import shlex
from collections.abc import Mapping
from pathlib import Path

from forgehand.cli.output import write_json
from forgehand.lab import discovery, scaffold
from forgehand.publish.terminal import Terminal


def start(path: Path, *, as_json: bool) -> None:
    command = shlex.join(["forgehand", "lab", "validate", str(path), "--trust-evaluation-code"])
    steps = [
        "Replace the placeholders in evaluations.py. `forgehand skills install` teaches a coding agent how.",
        f"Check it with `{command}`.",
    ]
    _show_files("forgehand.lab-init.v1", scaffold.write_evaluation(path), steps, as_json=as_json)


def install_skill(path: Path, *, force: bool, as_json: bool) -> None:
    files = scaffold.write_skill(path, force=force)
    steps = ["Ask your coding agent to set up a forgehand lab evaluation."]
    steps += ["A copy that differs was kept. `--force` replaces it."] * ("kept" in files.values())
    _show_files("forgehand.skills.v1", files, steps, as_json=as_json)


def show_outlines(path: Path, *, as_json: bool) -> None:
    outlines = [discovery.outline(folder) for folder in discovery.find_all(path)]
    if as_json:
        return write_json(
            {"schema": "forgehand.lab-inspect.v1", "labs": [one.model_dump() for one in outlines]}
        )
    return Terminal().say("\n\n".join(map(_described, outlines)))


def _described(outline: discovery.Outline) -> str:
    lines = [
        os.path.relpath(outline.folder),
        f"  Evaluations: {', '.join(outline.evaluations) or 'none found'}",
        f"  Scenarios: {', '.join(outline.scenarios) or 'none found'}",
        f"  Lock: {'present' if outline.has_lock else 'missing'}",
        f"  Recordings: {'present' if outline.has_recordings else 'none'}",
        *(f"  Placeholder at {placeholder}" for placeholder in outline.placeholders),
        *(f"  Cannot read {error}" for error in outline.errors),
    ]
    return "\n".join(lines)


def _show_files(schema: str, files: Mapping[Path, str], steps: list[str], *, as_json: bool) -> None:
    if as_json:
        rows = [{"path": str(path), "status": status} for path, status in files.items()]
        return write_json({"schema": schema, "files": rows, "next_steps": steps})
    listed = (f"{status.capitalize()} {path}" for path, status in files.items())
    return Terminal().say("\n".join([*listed, "", *steps]))
