"""What `doctor --config` examines."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from forgehand.channels.routing import unrouted
from forgehand.config.outputs import TargetKind
from forgehand.config.server import DEFAULT_WORKSPACE, Trigger
from forgehand.failures import ForgehandError
from forgehand.forges.connect import connect
from forgehand.forges.records import Repo
from forgehand.home import Home
from forgehand.onboarding import model
from forgehand.onboarding.checks import Check, Examination, examine
from forgehand.onboarding.doctor import examinations
from forgehand.server.reloading import LiveSetup
from forgehand.server.service import open_database
from forgehand.server.setup import Setup

_TARGETS: Mapping[str, tuple[TargetKind, ...]] = {
    "subversion": ("commit",),
    "perforce": ("commit",),
    "manual": ("pull_request", "manual"),
}


async def examine_server(config: Path, env: Mapping[str, str]) -> list[Check]:
    try:
        setup = LiveSetup(config, env).current
    except ForgehandError as error:
        return [Check.of("Settings", error)]
    checks, redact = await examine(await _examinations(setup)), setup.redactor()
    return [replace(check, detail=redact(check.detail), fix=redact(check.fix)) for check in checks]


async def _examinations(setup: Setup) -> dict[str, Examination]:
    env, redact = setup.environment(None, DEFAULT_WORKSPACE), setup.redactor()
    found = examinations(env, await setup.defaults(DEFAULT_WORKSPACE), None, redact)
    del found["Token"]  # That of a checkout. Each trigger has its own.
    for name, workspace in setup.settings.workspaces.items():
        if workspace.model or workspace.keys_env:
            settings, own_env = (await setup.defaults(name)).settings, setup.environment(None, name)
            found[f"Model of {name}"] = partial(model.models, settings, own_env, redact)
    triggers = {f"Trigger {name}": partial(_trigger, setup, one) for name, one in setup.triggers.items()}
    return found | {"Database": partial(_database, setup)} | triggers


async def _database(setup: Setup) -> AsyncIterator[Check]:
    database = await asyncio.to_thread(open_database, setup, Home.of(setup.env))
    yield Check("Database", "ok", "SQLite" if database.is_sqlite else f"PostgreSQL on {database.url.host}")


async def _trigger(setup: Setup, trigger: Trigger) -> AsyncIterator[Check]:
    name, kind = f"Trigger {trigger.name}", trigger.forge_kind
    targets = _TARGETS.get(trigger.kind, ("pull_request", *(("push",) if trigger.branches else ())))
    for workspace in _workspaces(setup, trigger):
        own = setup.workspace(workspace).outputs
        if lost := unrouted(setup.settings.outputs, own, trigger.name, targets, from_forge=bool(kind)):
            detail = f"No route takes its {' or '.join(lost)} results in the workspace {workspace}."
            yield Check(name, "warning", detail, "Name a channel for it in `outputs.routes`.")
    if kind and trigger.token_env:
        env = setup.environment(trigger, DEFAULT_WORKSPACE)
        async with connect(Repo(kind, trigger.server, "any/repository"), env, needs_token=True) as forge:
            yield Check(name, "ok", f"acts as {await forge.login()} on {trigger.server}")
    else:
        yield Check(name, "skipped", "Its credentials are first used by a run.")


def _workspaces(setup: Setup, trigger: Trigger) -> list[str]:
    """Those that its events can reach."""
    if source := trigger.url or trigger.depot:
        return [setup.workspace_of(trigger.name, source)]
    reached = []
    for name, workspace in setup.settings.workspaces.items():
        if trigger.name in (workspace.triggers or [trigger.name]):
            reached.append(name)
            if "*" in workspace.repositories:
                return reached
    return list(dict.fromkeys([*reached, DEFAULT_WORKSPACE]))
