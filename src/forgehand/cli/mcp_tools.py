"""The work of `forgehand mcp`. Each tool runs the command of its name, so that both behave alike."""

import asyncio
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from mcp.server.stdio import stdio_server
from pydantic import BaseModel, ConfigDict, Field

from forgehand.agents.brief import Tool
from forgehand.agents.mcp_server import tool_server
from forgehand.agents.phrases import phrase
from forgehand.agents.reading import Call, parse
from forgehand.cli.checkout import flag_layers

_ANSWERED = (0, 1)
_Url = Annotated[str, Field(pattern=r"^https?://")]


class _Steered(BaseModel):
    # A misspelt argument would silently review something else.
    model_config = ConfigDict(extra="forbid")

    focus: str = Field("", description="What the review should attend to.")


class Review(_Steered):
    directory: Path | None = Field(None, description="The checkout, if not the server's working folder.")
    base: str | None = Field(None, description="Compare with this ref, and not the default branch.")
    head: str | None = Field(None, description="Review this commit, and not the work tree.")
    staged: bool = Field(False, description="Review only what is staged.")
    pull_request: _Url | None = Field(None, description="A pull request's URL, in place of the checkout.")


class Posting(_Steered):
    pull_request: _Url


class Listing(BaseModel):
    limit: int = Field(10, ge=1)


class Viewing(BaseModel):
    run: str = Field("last", description="A run's id, the start of one, or `last`.")


async def serve(model: str | None, assignments: Sequence[str]) -> None:
    flag_layers(model, assignments)  # Refuses a bad option now, and not at each review.
    flags = [*(f"--set={one}" for one in assignments), *([f"--model={model}"] if model else [])]
    tools = {tool.name: tool for tool in _tools(flags)}

    async def run(call: Call) -> str:
        if not (tool := tools.get(call.name)):
            raise ValueError(f"There is no tool `{call.name}`.")
        return await tool.run(parse(call, tool.arguments))

    server = tool_server(list(tools.values()), run)
    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())


def _tools(flags: Sequence[str]) -> list[Tool[Any]]:
    async def review(wanted: Review) -> str:
        options = [f"--{name}={ref}" for name, ref in (("base", wanted.base), ("head", wanted.head)) if ref]
        options += ["--staged"] if wanted.staged else []
        # The space keeps a focus that starts with a link from being taken for a pull request.
        words = filter(None, [wanted.pull_request, f" {wanted.focus}"])
        return await _command("review", *flags, *options, "--", *words, directory=wanted.directory)

    async def post(wanted: Posting) -> str:
        return await _command("review", *flags, "--post", "--", wanted.pull_request, wanted.focus)

    async def list_runs(wanted: Listing) -> str:
        return await _command("runs", f"--limit={wanted.limit}")

    async def view(wanted: Viewing) -> str:
        return await _command("view", "--", wanted.run)

    return [
        Tool("review", phrase("editor_review"), Review, review),
        Tool("post_review", phrase("editor_post_review"), Posting, post),
        Tool("list_runs", "List stored runs, newest first.", Listing, list_runs),
        Tool("view_run", "Show a stored run with its findings.", Viewing, view),
    ]


async def _command(name: str, *arguments: str, directory: Path | None = None) -> str:
    """Gives the command's JSON document, and raises ValueError with it where there is no trustworthy answer."""
    # Without -P, a folder named forgehand in the checkout would run in place of this program.
    argv = [sys.executable, "-P", "-m", "forgehand", name, "--json", *arguments]
    pipes = asyncio.subprocess
    try:
        process = await asyncio.create_subprocess_exec(
            *argv, cwd=directory, stdin=pipes.DEVNULL, stdout=pipes.PIPE
        )
    except OSError as error:
        raise ValueError(f"Cannot start in {error.filename}: {error.strerror}.") from None
    try:
        document = (await process.communicate())[0].decode()
    finally:
        with suppress(ProcessLookupError):
            process.terminate()
    if process.returncode not in _ANSWERED:
        raise ValueError(document)
    return document
