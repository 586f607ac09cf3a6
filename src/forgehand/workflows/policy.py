"""Which tools a phase may use, and what a denial says."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import get_args

from forgehand.config.custom import ReadingTool
from forgehand.workflows.definition import WRITING, Phase

EDITING = ("write_file", "edit_file", "delete_file")
KNOWN: tuple[str, ...] = (*get_args(ReadingTool), "run", *EDITING, "delegate", "fetch")
"""An MCP server's tools may reach anything, so a phase has them only if `tools.allow` names them."""
_MCP_TOOL = re.compile(r"[\w-]{1,64}__[\w-]{1,64}")


def denying_key(phase: Phase, tool: str) -> str | None:
    if _matches(tool, phase.tools.deny):
        return "tools.deny"
    if not _matches(tool, KNOWN if phase.tools.allow is None else phase.tools.allow):
        return "tools.allow"
    return "kind" if tool in EDITING and phase.kind not in WRITING else None


def permits(phase: Phase, tool: str) -> bool:
    return denying_key(phase, tool) is None


def denial(phase: Phase, tool: str) -> str | None:
    """None also for a name that the model made up, which no key could allow."""
    key = denying_key(phase, tool) if tool in KNOWN or _MCP_TOOL.fullmatch(tool) else None
    return key and f"The phase `{phase.name}` is denied the tool `{tool}`, by `phases.{phase.name}.{key}`."


def shell_denial(phase: Phase) -> str | None:
    """A phase that has no tool to edit with must not edit through the shell."""
    if any(permits(phase, tool) for tool in EDITING):
        return None
    key = f"phases.{phase.name}.{denying_key(phase, 'write_file')}"
    return f"The phase `{phase.name}` is denied writing files with the tool `run`, by `{key}`."


def _matches(tool: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(tool, pattern) for pattern in patterns)
