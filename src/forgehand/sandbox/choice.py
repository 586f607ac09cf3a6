"""Pick the back end."""

import os
import shutil
from collections.abc import Callable, Mapping
from functools import partial

from forgehand.config.sandbox import Sandbox
from forgehand.failures import ForgehandError
from forgehand.sandbox import bubblewrap, runner
from forgehand.sandbox.backend import Backend, Places
from forgehand.sandbox.container import Container, Engine
from forgehand.sandbox.toolchains import search_path

Factory = Callable[[Places], Backend]

_PROGRAMS = {"bubblewrap": "bwrap", "podman": "podman", "docker": "docker"}


def available_backend(settings: Sandbox, env: Mapping[str, str]) -> str:
    """Name the back end that would be used, or raise `no_sandbox` with what is wrong with each."""
    return choose(settings, env)[0]


def choose(settings: Sandbox, env: Mapping[str, str]) -> tuple[str, Factory]:
    problems = []
    for kind in _PROGRAMS if settings.kind == "auto" else [settings.kind]:
        found = _try(kind, settings, env)
        if not isinstance(found, str):
            return kind, found
        problems.append(f"{kind}: {found}.")
    raise ForgehandError("no_sandbox", " ".join(["No sandbox can be used.", *problems]))


def _try(kind: str, settings: Sandbox, env: Mapping[str, str]) -> Factory | str:
    """Return a way to build this back end, or the reason that there is none."""
    if kind == "runner":
        return runner.problem(settings) or partial(runner.Runner, settings.user, env)
    # A relative entry of PATH would let a repository supply the sandbox.
    program = shutil.which(_PROGRAMS[kind], path=os.pathsep.join(map(str, search_path(env))))
    if not program:
        return f"`{_PROGRAMS[kind]}` is not on PATH"
    if kind == "bubblewrap":
        return bubblewrap.problem(program) or partial(bubblewrap.Bubblewrap, program, env)
    engine = Engine(program, env)
    return engine.problem or partial(Container, engine, settings.image, env)
