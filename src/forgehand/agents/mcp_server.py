"""Offers tools over the Model Context Protocol."""

from collections.abc import Awaitable, Callable, Sequence
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from pydantic import BaseModel

from forgehand.agents.brief import Tool
from forgehand.agents.reading import Call
from forgehand.agents.schemas import Schema, compact_schema

SERVER_NAME = "forgehand"


def schema_of(tool: Tool[BaseModel]) -> Schema:
    return compact_schema(tool.arguments)


def tool_server(tools: Sequence[Tool[Any]], run: Callable[[Call], Awaitable[str]]) -> Server[Any]:
    """`run` raises ValueError with what to tell the caller."""
    listed = [
        types.Tool(name=tool.name, description=tool.description, input_schema=schema_of(tool))
        for tool in tools
    ]

    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=listed)

    async def call_tool(_: object, request: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            text, failed = await run(Call(request.name, request.arguments or {})), False
        except ValueError as error:
            text, failed = str(error), True
        return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=failed)

    return Server(SERVER_NAME, version=version("forgehand"), on_list_tools=list_tools, on_call_tool=call_tool)
