"""The evaluation's own Python environment, which uv builds in forgehand's cache."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from uv import find_uv_bin

from forgehand.failures import ForgehandError
from forgehand.secrets.host import Redactor

_PROJECT_FILES = ("pyproject.toml", "uv.lock", ".python-version")
_OVERRIDING = ("VIRTUAL_ENV", "UV_FROZEN", "UV_LOCKED", "UV_NO_SYNC")


@dataclass(frozen=True, slots=True)
class Environment:
    root: Path
    locked: bool

    @property
    def python(self) -> Path:
        return self.root / "bin" / "python"

    @property
    def packages(self) -> tuple[str, ...]:
        found = self.root.glob("lib/*/site-packages/*.dist-info")
        return tuple(sorted("==".join(path.stem.rsplit("-", 1)) for path in found))


def build_environment(
    folder: Path, cache: Path, env: Mapping[str, str], *, allow_unlocked: bool
) -> Environment:
    """Never writes to `folder`. A lock that is current is used, whatever is allowed."""
    if not (folder / "pyproject.toml").is_file():
        step = (
            f"Run `forgehand lab init {shlex.quote(str(folder.parent))}`, which keeps the files that exist."
        )
        raise ForgehandError("invalid_evaluation", f"{folder} has no pyproject.toml.", next_step=step)
    uv, root = _Uv(folder, env), cache / _key(folder)
    if (folder / "uv.lock").is_file():
        synced = uv.attempt("sync", "--locked", "--no-install-project", *uv.interpreter, root=root)
        if "--locked" not in synced.stderr or not synced.returncode:
            _check(synced)
            return Environment(root, locked=True)
    if not allow_unlocked:
        state = "does not match pyproject.toml" if (folder / "uv.lock").is_file() else "is missing"
        fix = shlex.join([uv.command, "lock", "--project", str(folder)])
        step = f"Run `{fix}`. Or add `--allow-unlocked-evaluation`, which is recorded as weaker provenance."
        raise ForgehandError("stale_lock", f"{folder / 'uv.lock'} {state}.", next_step=step)
    loose = Environment(root.with_suffix(".unlocked"), locked=False)
    _check(uv.attempt("venv", "--allow-existing", *uv.interpreter, str(loose.root), root=loose.root))
    _check(
        uv.attempt("pip", "install", "-r", "pyproject.toml", "--python", str(loose.python), root=loose.root)
    )
    return loose


class _Uv:
    def __init__(self, folder: Path, env: Mapping[str, str]) -> None:
        program = find_uv_bin()
        self.command = "uv" if shutil.which("uv", path=env.get("PATH", os.defpath)) else program
        self.interpreter = [] if (folder / ".python-version").is_file() else ["--python", sys.executable]
        self._program, self._folder = program, folder
        # Building a package runs its code. That needs the credentials of uv's indexes and proxies, and no others.
        redact = Redactor(env)
        self._env = {
            name: value
            for name, value in env.items()
            if name not in _OVERRIDING
            and (name.startswith("UV_") or name.lower().endswith("_proxy") or redact(value) == value)
        }

    def attempt(self, *arguments: str, root: Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [self._program, "--color=never", *arguments],
            cwd=self._folder,
            env=self._env | {"UV_PROJECT_ENVIRONMENT": str(root)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            check=False,
        )


def _check(done: subprocess.CompletedProcess[str]) -> None:
    if done.returncode:
        raise ForgehandError("evaluation_environment", f"uv failed: {done.stderr.strip()[-1500:]}")


def _key(folder: Path) -> str:
    """A changed lock gets a new environment, so that a run under way keeps its own."""
    contents = [(folder / name).read_bytes() for name in _PROJECT_FILES if (folder / name).is_file()]
    return sha256(b"\0".join([os.fsencode(folder), os.fsencode(sys.executable), *contents])).hexdigest()[:24]
