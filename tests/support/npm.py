"""Files from npm packages, fetched on first use into a cache outside the checkout."""

import fcntl
import os
import shutil
import subprocess
import tarfile
import tempfile
from functools import cache
from pathlib import Path

from tests.support.programs import _cache, program


@cache
def npm_file(package: str, version: str, member: str) -> Path:
    """Such as `npm_file("@octokit/openapi", "24.0.0", "generated/api.github.com.json")`."""
    directory = _cache() / "npm" / f"{package.replace('/', '+')}-{version}"
    directory.mkdir(parents=True, exist_ok=True)
    target = directory / "files" / member
    with (directory / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not target.exists():
            with tempfile.TemporaryDirectory(dir=directory) as scratch:
                if not (archive := directory / "package.tgz").exists():
                    _pack(f"{package}@{version}", Path(scratch)).rename(archive)
                fetched = _extract(archive, member, Path(scratch))
                target.parent.mkdir(parents=True, exist_ok=True)
                fetched.rename(target)
    return target


def _pack(spec: str, directory: Path) -> Path:
    npm = Path(shutil.which("npm") or program("npm", "nodejs"))
    env = os.environ | {"PATH": f"{npm.parent}{os.pathsep}{os.environ['PATH']}"}
    command = [npm, "pack", spec, "--loglevel=error", "--ignore-scripts", "--no-update-notifier"]
    subprocess.run(command, cwd=directory, env=env, check=True, stdout=subprocess.DEVNULL)
    return next(directory.glob("*.tgz"))


def _extract(archive: Path, member: str, directory: Path) -> Path:
    with tarfile.open(archive, "r|gz") as entries:
        for entry in entries:
            if entry.name == f"package/{member}":
                extracted = directory / "member"
                extracted.write_bytes(entries.extractfile(entry).read())
                return extracted
    raise FileNotFoundError(f"{archive.name} has no {member}")
