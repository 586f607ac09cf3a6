"""The tools of one of the operator's MCP servers."""

import asyncio
import json
import re
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from fnmatch import fnmatchcase
from typing import Any, TextIO, cast

import httpx2
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from pydantic import BaseModel, ConfigDict

from forgehand.agents.brief import Tool
from forgehand.agents.held import held
from forgehand.agents.tree_tools import MAX_CHARACTERS
from forgehand.config.agent import McpServer
from forgehand.failures import ForgehandError, as_error
from forgehand.forges.network import client_for
from forgehand.secrets.masking import mask

START_SECONDS = 30
CALL_SECONDS = 120
_LONGEST_NAME = 48
"""Providers take 64 characters, and other agents add a prefix."""


@asynccontextmanager
async def server_tools(
    name: str, server: McpServer, env: Mapping[str, str]
) -> AsyncIterator[list[Tool[Any]]]:
    """Raises `mcp_unavailable` if the server does not start."""
    async with AsyncExitStack() as stack:
        try:
            async with asyncio.timeout(START_SECONDS):
                client = await stack.enter_async_context(held(_connected(server, env)))
                listed = [tool async for tool in _listed(client)]
        except Exception as error:  # The library passes on whatever its transports raise.
            reason = (
                f"no answer in {START_SECONDS} s"
                if isinstance(error, TimeoutError)
                else as_error(error).message
            )
            raise ForgehandError(
                "mcp_unavailable", f"The MCP server `{name}` did not start ({reason})."
            ) from error
        wanted = [tool for tool in listed if any(fnmatchcase(tool.name, glob) for glob in server.tools)]
        yield list({tool.name: tool for tool in (_tool(name, client, one) for one in wanted)}.values())


@asynccontextmanager
async def _connected(server: McpServer, env: Mapping[str, str]) -> AsyncIterator[Client]:
    if server.token_env and not env.get(server.token_env):
        raise ForgehandError("missing_host_secret", f"{server.token_env} is not set")
    async with AsyncExitStack() as stack:
        if server.url:
            http = await stack.enter_async_context(client_for(httpx2.URL(server.url), env))
            http.timeout = httpx2.Timeout(None, connect=10)
            if server.token_env:
                http.headers["Authorization"] = f"Bearer {env[server.token_env].strip()}"
            transport = streamable_http_client(server.url, http_client=http)
        else:
            # In the checkout, `npx` or `python -m` would run the repository's code on the host.
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="forgehand-mcp-"))
            passed = {name: env[name] for name in ("PATH", "HOME", *server.env) if name in env}
            program, *arguments = server.command
            start = StdioServerParameters(command=program, args=arguments, env=passed, cwd=folder)
            transport = stdio_client(start, cast(TextIO, asyncio.subprocess.DEVNULL))
        yield await stack.enter_async_context(Client(transport, read_timeout_seconds=CALL_SECONDS))


async def _listed(client: Client) -> AsyncIterator[types.Tool]:
    cursor = None
    while True:
        page = await client.list_tools(cursor=cursor)
        for tool in page.tools:
            yield tool
        if not (cursor := page.next_cursor):
            return


def _tool(server: str, client: Client, listed: types.Tool) -> Tool[Any]:
    class Arguments(BaseModel):
        """The server checks them."""

        model_config = ConfigDict(extra="allow")

        @classmethod
        def model_json_schema(cls, *_: Any, **__: Any) -> dict[str, Any]:
            return {key: value for key, value in listed.input_schema.items() if key != "$schema"}

    async def run(arguments: Arguments) -> str:
        try:
            result = await client.call_tool(listed.name, arguments.model_dump())
        except (MCPError, RuntimeError) as error:
            raise ValueError(f"The MCP server `{server}` failed: {error}") from error
        if result.is_error:
            raise ValueError(_text(result))
        return _text(result)

    name = re.sub(r"[^A-Za-z0-9_-]", "_", f"{server}__{listed.name}")[:_LONGEST_NAME]
    return Tool(name, listed.description or "", Arguments, run, repeatable=True)


def _text(result: types.CallToolResult) -> str:
    blocks = (getattr(block, "resource", block) for block in result.content)
    text = "\n".join(getattr(block, "text", "[An attachment was left out.]") for block in blocks)
    text = mask((text or json.dumps(result.structured_content or {}))[: 2 * MAX_CHARACTERS])
    return text if len(text) <= MAX_CHARACTERS else f"{text[:MAX_CHARACTERS]}\n[Cut here. Ask for less.]"
