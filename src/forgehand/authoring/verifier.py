"""Runs a repository's checks on the work as it stands."""

import asyncio
from collections.abc import Sequence

from forgehand.authoring.shell import Shell
from forgehand.failures import ForgehandError
from forgehand.models.budget import Budget
from forgehand.result import Check
from forgehand.workspace import Workspace

_OUTPUT_CHARACTERS = 4_000


async def verify(commands: Sequence[str], workspace: Workspace, shell: Shell, budget: Budget) -> list[Check]:
    """Reports that the commands leave behind are no part of the work, and are removed."""
    await shell.before_edit()
    before = await asyncio.to_thread(_untracked, workspace)
    checks = [await _check(command, workspace, shell, budget) for command in commands]
    await asyncio.to_thread(_remove_new_files, workspace, before)
    return checks


async def _check(command: str, workspace: Workspace, shell: Shell, budget: Budget) -> Check:
    try:
        async with asyncio.timeout(budget.working_seconds):
            outcome = await shell.run(command)
    except ForgehandError:  # The shell has noted why.
        return Check(command=command, exit_code=None)
    except TimeoutError:
        return Check(command=command, exit_code=None, output="`limits.timeout_minutes` left no time for it.")
    output = outcome.output.replace(f"{workspace.path}/", "") if outcome.exit_code else ""
    return Check(command=command, exit_code=outcome.exit_code, output=output[-_OUTPUT_CHARACTERS:].strip())


def _untracked(workspace: Workspace) -> set[str]:
    return {row.path for row in workspace.repository.status() if row.untracked}


def _remove_new_files(workspace: Workspace, before: set[str]) -> None:
    if new := _untracked(workspace) - before:
        for path in new.intersection(workspace.changes()):
            workspace.delete(path)
