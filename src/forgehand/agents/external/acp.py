"""Holds a conversation with an agent that speaks the Agent Client Protocol."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, cast

import acp
from acp import schema

from forgehand.agents.external.station import Station
from forgehand.agents.held import run_until
from forgehand.agents.mcp_server import SERVER_NAME
from forgehand.sandbox import Outcome


class _Client:
    """Offers the agent no files and no terminal."""

    async def request_permission(
        self, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        """The gateway and the sandbox have already decided what can be done."""
        if allowing := [option.option_id for option in options if option.kind.startswith("allow")]:
            allowed = schema.AllowedOutcome(outcome="selected", option_id=allowing[0])
            return schema.RequestPermissionResponse(outcome=allowed)
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))

    async def session_update(self, **_: Any) -> None:
        return


async def converse(
    station: Station, command: str, opening: str, follow_up: Callable[[], Awaitable[str | None]]
) -> Outcome:
    """`follow_up` gives the next prompt, or None once there is no more to say."""
    ended: asyncio.Future[Outcome] = asyncio.Future()

    async def talk(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            async with acp.connect_to_agent(cast(acp.Client, _Client()), writer, reader) as agent:
                greeting = await agent.initialize(protocol_version=acp.PROTOCOL_VERSION)
                servers: list[Any] = [_server(station, greeting.agent_capabilities)]
                session = await agent.new_session(cwd=str(station.box.folder), mcp_servers=servers)
                prompt: str | None = opening
                while prompt:
                    text = schema.TextContentBlock(type="text", text=prompt)
                    await agent.prompt(session_id=session.session_id, prompt=[text])
                    prompt = await follow_up()
            ended.set_result(Outcome(0, ""))
        except ConnectionError:
            return  # The process's own outcome says why.
        except (acp.RequestError, ValueError) as error:
            ended.set_result(Outcome(1, f"{error} {getattr(error, 'data', None) or ''}"))

    running = asyncio.create_task(station.run(command, talk))
    await run_until(running, ended)  # Many agents do not exit when their input closes.
    return ended.result() if ended.done() else running.result()


def _server(
    station: Station, able: schema.AgentCapabilities | None
) -> schema.HttpMcpServer | schema.McpServerStdio:
    env = station.env
    if able and able.mcp_capabilities and able.mcp_capabilities.http:
        token = schema.HttpHeader(name="Authorization", value=f"Bearer {station.gateway.token}")
        return schema.HttpMcpServer(
            type="http", name=SERVER_NAME, url=env["FORGEHAND_MCP_URL"], headers=[token]
        )
    passed = [
        schema.EnvVariable(name=name, value=env[name]) for name in ("FORGEHAND_MCP_URL", "FORGEHAND_TOKEN")
    ]
    return schema.McpServerStdio(
        name=SERVER_NAME, command=station.box.python, args=[env["FORGEHAND_MCP_STDIO"]], env=passed
    )
