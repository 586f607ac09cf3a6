"""Checks of this machine: versions, programs, the data folder and the sandbox."""

import asyncio
import platform
import re
from collections.abc import AsyncIterator, Mapping
from importlib.metadata import version
from pathlib import Path

from forgehand.config.sandbox import Sandbox
from forgehand.failures import ForgehandError, catalogue
from forgehand.home import Home
from forgehand.onboarding.checks import Check
from forgehand.runs.store import Store
from forgehand.sandbox import available_backend
from forgehand.vcs.git import Git

_OLDEST_GIT = (2, 33)


async def versions() -> AsyncIterator[Check]:
    yield Check("forgehand", "ok", f"{version('forgehand')}, on Python {platform.python_version()}")


async def git(env: Mapping[str, str]) -> AsyncIterator[Check]:
    said = (await asyncio.to_thread(Git.at(Path.cwd(), env).text, "version")).removeprefix("git version ")
    if tuple(map(int, re.findall(r"\d+", said)[:2])) >= _OLDEST_GIT:
        yield Check("git", "ok", said)
    else:
        yield Check("git", "failed", f"{said} is too old.", catalogue()["git_missing"].next_step)


async def data_folder(env: Mapping[str, str]) -> AsyncIterator[Check]:
    folder = Home.of(env).data
    await asyncio.to_thread(Store, folder)
    yield Check("Data folder", "ok", str(folder))


async def sandbox(settings: Sandbox, env: Mapping[str, str]) -> AsyncIterator[Check]:
    try:
        yield Check("Sandbox", "ok", await asyncio.to_thread(available_backend, settings, env))
    except ForgehandError as error:
        if settings.kind != "auto":
            raise
        yield Check("Sandbox", "warning", f"{error.message} Reviews work without one.", error.next_step)
