"""A sandbox around one work tree: who gets the network, the tokens and the cache."""

import asyncio
import os
import subprocess
import tempfile
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager, closing
from pathlib import Path
from typing import TypeVar

from forgehand.config.sandbox import Sandbox
from forgehand.failures import ForgehandError
from forgehand.sandbox import environment, registries
from forgehand.sandbox.backend import Backend, Job, Places
from forgehand.sandbox.choice import choose
from forgehand.sandbox.link import Talk, linked
from forgehand.sandbox.mounts import METADATA
from forgehand.sandbox.process import Outcome, execute
from forgehand.sandbox.toolchains import host_home

T = TypeVar("T")

MAX_COMMAND_BYTES = 100_000
_CANNOT_RUN = 126
_HOME = ".home"
_CHECK = (
    "[ -w . ] || ! echo 'The work tree is not writable.' && { [ ! -w .git ] || ! echo '.git is writable.'; }"
)
# Long enough for an engine to pull its image, which must not count against a command's limit.
_CHECK_SECONDS = 900


class Box:
    def __init__(self, settings: Sandbox, env: Mapping[str, str], backend: Backend, places: Places) -> None:
        self.warnings = tuple(registries.warnings(settings, env))
        self.python = backend.python
        """An interpreter that a command with `ports` or `talk` can start."""
        self.folder, self.home = places.work_tree, backend.temp / _HOME
        """As commands see them."""
        self._settings, self._backend, self._temp = settings, backend, places.temp
        self._tokens = registries.tokens(settings, env)
        self._used = False
        common = {
            **backend.variables,
            **environment.common(settings, env, backend.temp, self.home),
        }
        self._online = common | environment.proxies(env) | registries.variables(settings, env)
        self._offline = environment.OFFLINE | common | registries.variables(settings, {})

    def furnish(self, files: Mapping[str, str]) -> None:
        """Add files to the home folder, by their paths in it."""
        _write_home(self._temp, files)

    async def set_up(self, seconds: float) -> list[Outcome]:
        """Run `sandbox.setup` in order, each command within `seconds`, up to the first that fails."""
        if self._used:
            raise RuntimeError("set_up must come before run, or it would lend the agent's code its tokens")
        env, outcomes = self._online | environment.caches(self._backend.cache), []
        for command in self._settings.setup:
            outcomes.append(await self._execute(Job(command, env, network=True, cached=True), seconds))
            if outcomes[-1].exit_code:
                break
        return outcomes

    async def run(
        self,
        command: str,
        *,
        seconds: float,
        env: Mapping[str, str] | None = None,
        ports: Sequence[int] = (),
        talk: Talk | None = None,
        writable: bool = True,
    ) -> Outcome:
        """Run a shell command in the work tree. Only its files outlive it, and cancelling this ends it.

        It reaches `ports` of the host's 127.0.0.1 at the same address, even with the network off.
        With `talk`, the outcome holds only its standard error.
        """
        self._used = True
        network = self._settings.network
        job = Job(
            command,
            {**(self._online if network else self._offline), **(env or {})},
            network,
            writable=writable,
        )
        if not (ports or talk):
            return await self._execute(job, seconds)
        async with linked(job, self._backend, self._temp, ports, talk) as joined:
            return await self._execute(joined, seconds)

    async def _check(self, kind: str) -> None:
        outcome = await self._execute(Job(_CHECK, self._offline), _CHECK_SECONDS)
        if outcome.exit_code:
            raise ForgehandError("no_sandbox", f"The {kind} sandbox does not work: {outcome.output.strip()}")

    async def _execute(self, job: Job, seconds: float) -> Outcome:
        encoded = job.command.encode(errors="replace")
        if len(encoded) > MAX_COMMAND_BYTES:
            return Outcome(_CANNOT_RUN, f"The command is over {MAX_COMMAND_BYTES:,} bytes. Put it in a file.")
        if "\0" in job.command or encoded.decode() != job.command:
            return Outcome(_CANNOT_RUN, "The command holds a NUL character or invalid Unicode.")
        return await execute(await _in_thread(self._backend.launch, job), seconds, self._tokens)


@asynccontextmanager
async def open_sandbox(
    settings: Sandbox, env: Mapping[str, str], work_tree: Path, *, readable: Sequence[Path] = (), cache: Path
) -> AsyncIterator[Box]:
    """Open a sandbox in which commands can write `work_tree`, but for its .git, and read `readable`.

    `env` is the host's environment. `sandbox.setup` runs the tree's code with `cache` writable, so give each
    repository, and each fork, a folder of its own.
    """
    environment.refuse_host_secrets(settings, env)
    kind, build = await asyncio.to_thread(choose, settings, env)
    cleanup = ExitStack()

    def prepare() -> Box:
        scratch = Path(tempfile.mkdtemp(prefix="forgehand-sandbox-", dir=env.get("TMPDIR") or None)).resolve()
        cleanup.callback(_delete, scratch)
        shown = (*readable, *(Path(path).expanduser() for path in settings.readable))
        both_ways = {form for path in shown for form in (path.absolute(), path.resolve())}
        places = Places(work_tree.resolve(), tuple(both_ways), cache.resolve(), scratch)
        _furnish(places, settings, env)
        return Box(settings, env, cleanup.enter_context(closing(build(places))), places)

    try:
        box = await _in_thread(prepare)
        await box._check(kind)
        yield box
    finally:
        await _in_thread(cleanup.close)


@asynccontextmanager
async def open_empty_sandbox(
    settings: Sandbox, env: Mapping[str, str], *, readable: Sequence[Path] = ()
) -> AsyncIterator[Box]:
    """Open a sandbox around an empty folder, which is deleted with it."""
    top = Path(tempfile.mkdtemp(prefix="forgehand-sandbox-", dir=env.get("TMPDIR") or None))
    try:
        await _in_thread(top.chmod, 0o711)  # For `runner`'s user.
        await _in_thread((top / "work").mkdir, 0o700)
        async with open_sandbox(settings, env, top / "work", readable=readable, cache=top / "cache") as box:
            yield box
    finally:
        await _in_thread(_delete, top)


def _furnish(places: Places, settings: Sandbox, env: Mapping[str, str]) -> None:
    for name in METADATA:
        if (places.work_tree / name).is_symlink():
            raise ForgehandError(
                "no_sandbox",
                f"{places.work_tree / name} is a symbolic link, which cannot be made read-only.",
                next_step="Replace the link with the folder itself.",
            )
    places.cache.mkdir(mode=0o700, parents=True, exist_ok=True)
    files = {".gitconfig": "[safe]\n\tdirectory = *\n", ".npmrc": registries.npmrc(settings)}
    # Programs from `pip install --user` look for their packages under HOME.
    for packages in (host := host_home(env)).glob(".local/lib/python3*/site-packages"):
        files[f"{packages.relative_to(host)}/host.pth"] = f"{packages}\n"
    _write_home(places.temp, files)


def _write_home(temp: Path, files: Mapping[str, str]) -> None:
    for name, content in files.items():
        file = temp / _HOME / name
        if file.resolve() != file:  # An earlier command could lead this anywhere on the host.
            raise ForgehandError("no_sandbox", f"A command left a symbolic link on the way to ~/{name}.")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content, encoding="utf-8")


def _delete(scratch: Path) -> None:
    # Commands leave read-only folders, links and any depth of nesting, each of which trips shutil.rmtree.
    script = 'rm -rf "$0" || { chmod -R u+rwx "$0"; rm -rf "$0"; }'
    subprocess.run(
        ["/bin/sh", "-c", script, scratch], env={"PATH": os.defpath}, capture_output=True, check=False
    )


async def _in_thread(function: Callable[..., T], *arguments: object) -> T:
    """Like `asyncio.to_thread`, but a cancellation waits for the call, so that clean-up never races it."""
    call = asyncio.get_running_loop().run_in_executor(None, function, *arguments)
    try:
        return await asyncio.shield(call)
    finally:
        await asyncio.wait([call])
