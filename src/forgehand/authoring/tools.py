"""The tools that read, edit and run things in a workspace."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic import BaseModel, Field

from forgehand.agents.brief import Tool
from forgehand.agents.tree_tools import TreeTools
from forgehand.authoring.replacement import replaced
from forgehand.authoring.shell import Shell
from forgehand.failures import ForgehandError
from forgehand.secrets.masking import MaskedTree
from forgehand.symbols.index import SymbolIndex
from forgehand.vcs.change import decode
from forgehand.workspace import Update, Workspace


class File(BaseModel):
    path: str


class Content(File):
    content: str


class Replacement(File):
    old_text: str = Field(min_length=1, description="Exactly as it stands, and only once, in the file.")
    new_text: str


class Command(BaseModel):
    command: str


class Nothing(BaseModel):
    pass


class WorkTools:
    def __init__(self, workspace: Workspace, shell: Shell, update: Callable[[], Update] | None) -> None:
        """`update` merges the base in, where that is allowed."""
        self.touches = 0
        """Grows with each call that may have changed a file."""
        self._workspace, self._shell, self._update = workspace, shell, update

    def all(self) -> list[Tool[Any]]:
        tools: list[Tool[Any]] = [
            *(replace(tool, run=partial(self._read, tool.name)) for tool in self._reading().values()),
            Tool("write_file", "Create a file, or replace the whole of it.", Content, self._write),
            Tool("edit_file", "Replace one piece of text in a file.", Replacement, self._edit),
            Tool("delete_file", "Delete a file.", File, self._delete),
            Tool("run", "Run a shell command at the repository's root, in a sandbox.", Command, self._run),
        ]
        if self._update:
            purpose = "Merge the base branch into this one, if asked or needed. Only before any edit."
            tools.append(Tool("update_branch", purpose, Nothing, partial(self._merge, self._update)))
        return [replace(tool, repeatable=True) for tool in tools]

    def _reading(self) -> dict[str, Tool[Any]]:
        """Made anew for each call, because they remember what they have read."""
        tree = self._workspace.tree
        return {tool.name: tool for tool in TreeTools(MaskedTree(tree), SymbolIndex(tree)).all()}

    def _read(self, name: str, arguments: BaseModel) -> Awaitable[str]:
        return self._reading()[name].run(arguments)

    async def _write(self, wanted: Content) -> str:
        await self._change(lambda: self._workspace.write(wanted.path, wanted.content))
        return f"Wrote {wanted.path}."

    async def _edit(self, wanted: Replacement) -> str:
        def edit() -> None:
            if (content := self._workspace.tree.read(wanted.path)) is None:
                raise ValueError(f"There is no file {wanted.path}.")
            self._workspace.write(wanted.path, replaced(decode(content), wanted.old_text, wanted.new_text))

        await self._change(edit)
        return f"Edited {wanted.path}."

    async def _delete(self, wanted: File) -> str:
        await self._change(lambda: self._workspace.delete(wanted.path))
        return f"Deleted {wanted.path}."

    async def _change(self, change: Callable[[], None]) -> None:
        await self._shell.before_edit()
        self.touches += 1
        await asyncio.to_thread(change)

    async def _run(self, wanted: Command) -> str:
        self.touches += 1
        try:
            outcome = await self._shell.run(wanted.command)
        except ForgehandError as error:
            raise ValueError(
                f"{error.message} {error.next_step} Only the operator can: do not retry."
            ) from None
        return "\n".join(
            [*self._shell.take_news(), f"Exit code {outcome.exit_code}.", outcome.output]
        ).strip()

    async def _merge(self, update: Callable[[], Update], _: Nothing) -> str:
        self.touches += 1
        done = await asyncio.to_thread(update)
        if done.status == "conflicts":
            paths = "\n".join(done.conflicts)
            return f"Resolve the conflicts in these files, and your edits become the merge commit:\n{paths}"
        return "Merged the base." if done.status == "merged" else "The branch is already up to date."
