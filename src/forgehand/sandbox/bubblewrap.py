"""Confine commands in Linux namespaces, with the host's own toolchains."""

import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

from forgehand.sandbox import toolchains
from forgehand.sandbox.backend import CACHE, TEMP, Backend, Job, Launch, Places
from forgehand.sandbox.environment import certificates
from forgehand.sandbox.mounts import (
    Mount,
    in_order,
    outermost,
    read_only,
    sealed,
    stand_in,
    within,
    workspace,
)
from forgehand.sandbox.process import kill_children

_CONFINEMENT = (
    *("--unshare-all", "--die-with-parent", "--new-session", "--as-pid-1", "--cap-drop", "ALL"),
    *("--dev", "/dev", "--tmpfs", "/dev/shm", "--remount-ro", "/dev"),
    # Root could otherwise change kernel settings, which takes no capability.
    *("--proc", "/proc", "--remount-ro", "/proc"),
)


def problem(program: str) -> str | None:
    argv = [program, "--ro-bind", "/", "/", *_CONFINEMENT, "/bin/sh", "-c", ":"]
    trial = subprocess.run(
        argv, env={}, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )
    if trial.returncode:
        return (
            f"it cannot start, usually because user namespaces are blocked ({trial.stderr.strip()}); "
            "check the sysctls user.max_user_namespaces and kernel.apparmor_restrict_unprivileged_userns, "
            "and a container's seccomp profile"
        )
    return None


class Bubblewrap(Backend):
    temp, cache = TEMP, CACHE

    def __init__(self, program: str, env: Mapping[str, str], places: Places) -> None:
        self.variables = toolchains.variables(env)
        self._argv = [program, *_CONFINEMENT, "--chdir", str(places.work_tree)]
        self.python = str(Path(sys.executable).resolve())
        self._env, self._places = env, places
        self._mounts = _mounts(env, places)
        self._cache = Mount(places.cache, CACHE, writable=True)

    def launch(self, job: Job) -> Launch:
        shown = self._mounts_with_python if job.linked else self._mounts
        shown = [*shown, *sealed(self._places, job)]
        mounts = in_order([*shown, self._cache] if job.cached else shown)
        network = ["--share-net"] if job.network else []
        return Launch([*self._argv, *network, *_arguments(mounts), *job.argv], job.env, kill_children)

    @cached_property
    def _mounts_with_python(self) -> list[Mount]:
        """forgehand's own interpreter is the one that is sure to exist."""
        path = os.pathsep.join([self.variables["PATH"], str(Path(self.python).parent)])
        return _mounts({**self._env, "PATH": path}, self._places)


def _mounts(env: Mapping[str, str], places: Places) -> list[Mount]:
    tools = toolchains.Toolchains(env, places.work_tree)
    wanted = places.outside([*toolchains.system(), *tools.shown, *map(Path, certificates(env).values())])
    shown = read_only(wanted)
    visible = [mount.target for mount in shown]
    home = toolchains.host_home(env)
    private = {*tools.hidden, home, Path(env.get("FORGEHAND_HOME") or home), places.cache}
    covers = [
        Mount(None, path) if path.is_dir() else stand_in(path, b"", places)
        for path in outermost(path for path in private if within(path, visible) and not path.is_symlink())
    ]
    emptied = [cover.target for cover in covers if not cover.source]
    rescued = read_only(path for path in wanted if within(path.parent, emptied) and path not in private)
    mounts = [*shown, *covers, *rescued, *workspace(places)]
    # A folder in /tmp that leads to a mount could be swapped for a link, unless it is a mount itself.
    pins = [Mount(None, Path(*mount.target.parts[:3])) for mount in mounts if TEMP in mount.target.parents]
    return [*pins, *mounts]


def _arguments(mounts: list[Mount]) -> Iterator[str]:
    for mount in mounts:
        if mount.source and mount.source.parent == Path("/") and mount.source.is_symlink():
            # Mounting /lib would give a second way to the files that are covered in /usr/lib.
            yield from ("--symlink", str(mount.source.readlink()), str(mount.target))
        elif mount.source:
            yield from ("--bind" if mount.writable else "--ro-bind", str(mount.source), str(mount.target))
        else:
            yield from ("--tmpfs", str(mount.target))
    for folder in (*(mount.target for mount in mounts if not mount.source), "/"):
        yield from ("--remount-ro", str(folder))
