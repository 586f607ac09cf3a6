"""A copy of the agent's files, without anything that the target must not read."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256
from pathlib import Path

from forgehand.failures import ForgehandError
from forgehand.lab.discovery import FOLDER
from forgehand.vcs.git import Git, create_bare

# A saved result shows what the verifiers expect.
_SAVED_RESULT = re.compile(rb'"schema": ?"forgehand\.run\.v1"|="forgehand lab"')
_SHORTEST_KEY = 12


def take_snapshot(
    root: Path,
    wanted: Sequence[str],
    copy: Path,
    *,
    hidden: Path,
    keys: Sequence[str],
    env: Mapping[str, str],
) -> str:
    """Gives a digest of the files. `hidden` is forgehand's own folder, and `keys` are the providers'."""
    copy.mkdir(parents=True)
    empty = copy.with_name("empty.git")
    listed = (path for path in _listed(root, empty, env) if not path.is_relative_to(hidden)) if wanted else ()
    names = sorted({path.relative_to(root) for path in listed})
    digest, secrets = sha256(), [key.encode() for key in keys if len(key) >= _SHORTEST_KEY]
    for name in _chosen([name for name in names if not _is_protected(name)], wanted, root):
        source, is_link = root / name, (root / name).is_symlink()
        content = os.fsencode(source.readlink()) if is_link else source.read_bytes()
        if any(secret in content for secret in secrets):
            raise ForgehandError("evaluation_exposed", f"{source} holds the provider's key.")
        if not _SAVED_RESULT.search(content[:200]):
            digest.update(os.fsencode(name) + sha256(content).digest())
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(source, copy / name, follow_symlinks=False)
    return digest.hexdigest()[:16]


def _is_protected(name: Path) -> bool:
    return FOLDER in name.parts or name.name == ".env" or name.name.startswith(".env.")


def _chosen(names: list[Path], wanted: Sequence[str], root: Path) -> list[Path]:
    for part in map(Path, wanted):
        if part.parts and not any(name.is_relative_to(part) for name in names):
            message = (
                f"`Target.files` names {part}, which is not in {root}, is ignored by git, or is protected."
            )
            raise ForgehandError("invalid_evaluation", message)
    return [name for name in names if any(name.is_relative_to(part) for part in wanted)]


def _listed(root: Path, empty: Path, env: Mapping[str, str]) -> Iterator[Path]:
    git, command = Git.at(root, env), ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    if git.attempt("check-ignore", "--quiet", ".").returncode != 1:
        # Outside a repository, or in a folder that it ignores, the folder's own .gitignore still counts.
        if not empty.exists():
            empty.mkdir()
            create_bare(empty, "sha1")
        git = git.with_env(GIT_DIR=str(empty), GIT_WORK_TREE=str(root))
    for path in (root / os.fsdecode(name) for name in git.run(*command).split(b"\0") if name):
        if path.is_symlink() or path.is_file():
            yield path
        elif (path / ".git").exists():
            yield from _listed(path, empty, env)
