"""One conversation with another agent, from its start to the end of its last process."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from typing import Any

from mcp.server.streamable_http_manager import StreamableHTTPASGIApp, StreamableHTTPSessionManager

from forgehand.agents.external.adapter import Adapter
from forgehand.agents.external.desk import Desk
from forgehand.agents.external.overseer import Overseer
from forgehand.agents.external.station import MCP_PATH, Station
from forgehand.agents.held import held, run_until
from forgehand.agents.mcp_server import tool_server
from forgehand.agents.reading import Call
from forgehand.failures import ForgehandError
from forgehand.gateway import Gateway, open_gateway
from forgehand.models.chain import Log
from forgehand.sandbox import Outcome
from forgehand.templating import render

_REPAIRS = 1
_NOT_FOUND = 127
_LINGER_SECONDS = 5
"""For the other calls of the turn that held `submit`."""

StationOpener = Callable[[Gateway], AbstractAsyncContextManager[Station]]


class Attempt:
    def __init__(self, adapter: Adapter, desk: Desk[Any], overseer: Overseer, opening: str, log: Log) -> None:
        self.prose: list[str] = []
        """What the model wrote each time that the agent stopped without an answer."""
        self.output = ""
        self._adapter, self._desk, self._overseer, self._opening, self._log = (
            adapter,
            desk,
            overseer,
            opening,
            log,
        )
        self._repairs = 0

    async def run(self, station_at: StationOpener, seconds: float) -> None:
        """Raises ForgehandError if the agent or the model failed. Any answer is then still on the desk."""
        manager = StreamableHTTPSessionManager(
            tool_server(self._desk.tools, self._call), json_response=True, stateless=True
        )
        services = {MCP_PATH: StreamableHTTPASGIApp(manager)}
        async with (
            held(manager.run()),
            open_gateway(self._overseer, seconds=seconds, services=services) as gateway,
            station_at(gateway) as station,
        ):
            working = asyncio.create_task(self._converse(station))
            await run_until(working, self._desk.ending)
        if not self._desk.ending.done():
            self._check(working.result())
        elif failure := self._desk.ending.result():
            raise failure

    async def _call(self, call: Call) -> str:
        text = await self._desk.run(call)
        if self._desk.is_done:
            asyncio.get_running_loop().call_later(_LINGER_SECONDS, self._desk.end)
        return text

    async def _converse(self, station: Station) -> Outcome:
        command, resume = self._adapter.command, self._adapter.resume
        if self._adapter.speaks_acp:
            from forgehand.agents.external.acp import converse

            return await converse(station, command, self._opening, self._follow_up)
        outcome = await station.ask(command, self._opening)
        while not outcome.exit_code and (prompt := await self._follow_up(remembers=bool(resume))):
            outcome = await station.ask(f"{command} {resume}", prompt)
        return outcome

    async def _follow_up(self, *, remembers: bool = True) -> str | None:
        prose, self._overseer.prose = self._overseer.prose, ""
        if not (complaint := await self._desk.complaint(prose)):
            return None
        self.prose += filter(None, [prose])
        self._repairs += 1
        if self._repairs > _REPAIRS:
            return None
        self._log("repair", text=complaint)
        opening = "" if remembers else self._opening
        return render(__package__, "repair.md", opening=opening, prose=prose, complaint=complaint)

    def _check(self, outcome: Outcome) -> None:
        adapter, self.output = self._adapter, outcome.output.strip()
        self._log("agent_exit", exit_code=outcome.exit_code, text=self.output)
        last_line = self.output.rpartition("\n")[2][-300:]
        if outcome.exit_code == _NOT_FOUND:
            install = (
                adapter.install and f"Install it with `{adapter.install}`, or set `agent.kind: builtin`."
            )
            message = f"{adapter.title} was not found in the sandbox: {last_line}"
            raise ForgehandError("agent_missing", message, next_step=install)
        if outcome.exit_code:
            message = f"{adapter.title} ended with exit code {outcome.exit_code}. {last_line}"
            raise ForgehandError("agent_failed", message.strip(), details=self.output)
