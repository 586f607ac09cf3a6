"""How to start one kind of agent. Each is a file in `adapters`."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from importlib.resources import files

from forgehand.config.agent import Agent
from forgehand.failures import ForgehandError


@dataclass(frozen=True, slots=True)
class Adapter:
    """`command`, `env` and `files` may name the variables that docs/agents.md lists."""

    title: str
    command: str = ""
    """For the shell. It reads the prompt on standard input, unless it speaks the Agent Client Protocol."""
    resume: str = ""
    """Arguments that make `command` go on with its last conversation."""
    speaks_acp: bool = False
    install: str = ""
    env: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, str] = field(default_factory=dict)
    """By their path in the home folder."""


def adapter_for(settings: Agent) -> Adapter:
    text = (files(__package__) / "adapters" / f"{settings.kind}.toml").read_text(encoding="utf-8")
    adapter = Adapter(**tomllib.loads(text))
    if not (command := (settings.command or adapter.command).strip()):
        raise ForgehandError("invalid_config", f"`agent.kind: {settings.kind}` needs `agent.command`.")
    return replace(adapter, command=command, files={**adapter.files, **settings.files})
