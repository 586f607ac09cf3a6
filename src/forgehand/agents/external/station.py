"""An agent's own sandbox: an empty folder, a throw-away home, and a way to the gateway."""

import asyncio
import json
import math
import os
import shutil
import uuid
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from string import Template

from forgehand.agents.external.adapter import Adapter
from forgehand.agents.mcp_server import SERVER_NAME
from forgehand.config.sandbox import Sandbox
from forgehand.gateway import Gateway
from forgehand.models.spec import ModelSpec
from forgehand.sandbox import Box, Outcome, Talk, open_empty_sandbox
from forgehand.sandbox.toolchains import search_path

MCP_PATH = "/mcp"
_BRIDGE = Path(__file__).with_name("bridge.py")
_COMPACT_SHARE = 0.8


@dataclass(frozen=True, slots=True)
class Station:
    box: Box
    gateway: Gateway
    env: Mapping[str, str]
    seconds: float

    async def run(self, command: str, talk: Talk | None = None) -> Outcome:
        ports = [self.gateway.port]
        return await self.box.run(command, seconds=self.seconds, env=self.env, ports=ports, talk=talk)

    async def ask(self, command: str, prompt: str) -> Outcome:
        """Run a command with the prompt on its standard input."""
        name = f"prompt-{uuid.uuid4().hex}"
        self.box.furnish({name: prompt})
        return await self.run(f'exec <"$HOME/{name}"\n{command}')


@asynccontextmanager
async def open_station(
    adapter: Adapter,
    model: ModelSpec,
    seconds: float,
    settings: Sandbox,
    env: Mapping[str, str],
    gateway: Gateway,
) -> AsyncIterator[Station]:
    # The variables, registries and network of the settings are for the repository's commands.
    bare = Sandbox(
        **settings.model_dump(include={"kind", "image", "user", "readable"}),
        network=settings.network and settings.kind == "runner",
    )
    readable = await asyncio.to_thread(_installation, adapter.command, env)
    async with open_empty_sandbox(bare, env, readable=readable) as box:
        variables = _variables(gateway, model, seconds, box)
        known = variables | {"HOME": str(box.home)}
        bridge = _BRIDGE.read_text(encoding="utf-8")
        files = {name: Template(text).safe_substitute(known) for name, text in adapter.files.items()}
        box.furnish({"mcp.json": _mcp_config(gateway), "mcp-stdio.py": bridge, **files})
        own = {name: Template(value).substitute(known) for name, value in adapter.env.items()}
        yield Station(box, gateway, variables | own, seconds)


def _variables(gateway: Gateway, model: ModelSpec, seconds: float, box: Box) -> dict[str, str]:
    room = model.context_window - model.max_output_tokens
    ours = {
        "TOKEN": gateway.token,
        "MCP_URL": gateway.url + MCP_PATH,
        "MCP_CONFIG": box.home / "mcp.json",
        "MCP_STDIO": box.home / "mcp-stdio.py",
        "CONTEXT_WINDOW": model.context_window,
        "MAX_OUTPUT_TOKENS": model.max_output_tokens,
        "COMPACT_AT": int(max(room, model.context_window // 2) * _COMPACT_SHARE),
        "SECONDS": math.ceil(seconds),
    }
    return gateway.variables | {f"FORGEHAND_{name}": str(value) for name, value in ours.items()}


def _mcp_config(gateway: Gateway) -> str:
    headers = {"Authorization": f"Bearer {gateway.token}"}
    return json.dumps(
        {"mcpServers": {SERVER_NAME: {"type": "http", "url": gateway.url + MCP_PATH, "headers": headers}}}
    )


def _installation(command: str, env: Mapping[str, str]) -> list[Path]:
    """The command's program, with the packages beside it if it came from npm."""
    name = next((word for word in command.split() if "=" not in word), "")
    if not (found := shutil.which(name, path=os.pathsep.join(map(str, search_path(env))))):
        return []
    program = Path(found).resolve()
    packages = [folder for folder in program.parents if folder.name == "node_modules"]
    return [packages[-1] if packages else program] if Path(found).is_absolute() else []
