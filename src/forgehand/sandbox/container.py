"""Confine each command in a container of its own, under Docker or Podman."""

import csv
import io
import os
import re
import subprocess
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from forgehand.sandbox.backend import CACHE, TEMP, Backend, Job, Launch, Places
from forgehand.sandbox.environment import PROXIES, certificates
from forgehand.sandbox.mounts import Mount, in_order, read_only, sealed, workspace

_CONFINEMENT = (
    *("--rm", "--interactive", "--read-only", "--cap-drop=ALL", "--pids-limit=4096", "--log-driver=none"),
    # Under SELinux the alternative is to relabel the user's files for good.
    *("--security-opt=no-new-privileges", "--security-opt=label=disable"),
)
_CLIENT_VARIABLE = re.compile(
    r"PATH|HOME|TMPDIR|SSH_AUTH_SOCK|REGISTRY_AUTH_FILE|(DOCKER|CONTAINERS?|XDG|DBUS)_\w+|(?i:\w+_proxy)"
)
_ANSWER_SECONDS = 30


class Engine:
    def __init__(self, program: str, env: Mapping[str, str]) -> None:
        self.program = program
        self.env = {name: value for name, value in env.items() if _CLIENT_VARIABLE.fullmatch(name)}
        self.problem: str | None = None
        self.rootless = False
        try:
            info = self._ask("info", "--format={{json .}}")
        except subprocess.TimeoutExpired:
            self.problem = f"its engine did not answer within {_ANSWER_SECONDS} s"
            return
        # Some Docker clients exit 0 with no engine, and say so only in their answer.
        if info.returncode or '"ServerErrors":["' in info.stdout:
            self.problem = f"its engine cannot be reached ({info.stderr.strip() or 'is it running?'})"
        self.rootless = bool(re.search(r'name=rootless|"rootless":\s*true', info.stdout))

    def remove(self, container: str) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._ask("rm", "--force", "--volumes", container)

    def _ask(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [self.program, *arguments],
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=_ANSWER_SECONDS,
            check=False,
        )


class Container(Backend):
    temp, cache = TEMP, CACHE
    shares_host_network = False

    def __init__(self, engine: Engine, image: str, env: Mapping[str, str], places: Places) -> None:
        self.variables = {}
        self._engine, self._image, self._places = engine, image, places
        bundles = places.outside(filter(Path.is_file, map(Path, certificates(env).values())))
        self._mounts = [*read_only(bundles), *workspace(places)]
        for mount in self._mounts:
            if TEMP in mount.target.parents:
                # An engine would create these as root, and forgehand could not delete them.
                (places.temp / mount.target.parent.relative_to(TEMP)).mkdir(parents=True, exist_ok=True)

    def launch(self, job: Job) -> Launch:
        engine, name = self._engine, f"forgehand-{uuid.uuid4().hex}"
        cache = [Mount(self._places.cache, CACHE, writable=True)] if job.cached else []
        # Values travel in the client's environment, where `ps` does not show them. The client needs its own
        # HOME and TMPDIR, and would hand on its own proxies, passwords included, unless told otherwise.
        spelt_out = {proxy: "" for proxy in PROXIES if proxy not in job.env}
        spelt_out |= {key: job.env[key] for key in ("HOME", "TMPDIR")}
        passed = {key: value for key, value in job.env.items() if key not in spelt_out}
        shell, *arguments = job.argv
        argv = [
            *(engine.program, "run", *_CONFINEMENT, f"--name={name}", f"--workdir={self._places.work_tree}"),
            # A rootless engine's root is the user who runs it.
            "--user=0:0" if engine.rootless else f"--user={os.getuid()}:{os.getgid()}",
            *([] if job.network else ["--network=none"]),
            *map(_mount_option, in_order([*self._mounts, *cache, *sealed(self._places, job)])),
            *(f"--env={key}={value}" for key, value in spelt_out.items()),
            *(f"--env={key}" for key in passed),
            *(f"--entrypoint={shell}", self._image, *arguments),
        ]
        return Launch(argv, engine.env | passed, lambda _: engine.remove(name))


def _mount_option(mount: Mount) -> str:
    fields = ["type=bind", f"source={mount.source}", f"target={mount.target}"]
    line = io.StringIO()
    csv.writer(line).writerow(fields if mount.writable else [*fields, "readonly"])
    return "--mount=" + line.getvalue().removesuffix("\r\n")
