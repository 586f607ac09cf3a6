"""The files that `lab init` and `skills install` write."""

from pathlib import Path

from forgehand.failures import ForgehandError
from forgehand.lab.discovery import FOLDER

_TEMPLATES = Path(__file__).with_name("templates")
_SKILL_FOLDERS = (".agents/skills", ".claude/skills")


def write_evaluation(root: Path) -> dict[Path, str]:
    """Gives each file's status."""
    folder = root if root.resolve().name == FOLDER else root / FOLDER
    templates = {folder / file.stem: file for file in sorted((_TEMPLATES / "scaffold").iterdir())}
    if (folder / "pyproject.toml").exists():  # The shipped lock would not be its lock.
        del templates[folder / "uv.lock"]
    return {
        path: _write(root, path, template.read_bytes(), force=False) for path, template in templates.items()
    }


def write_skill(root: Path, *, force: bool) -> dict[Path, str]:
    text = (_TEMPLATES / "SKILL.md").read_bytes()
    paths = (root / folder / FOLDER / "SKILL.md" for folder in _SKILL_FOLDERS)
    return {path: _write(root, path, text, force=force) for path in paths}


def _write(root: Path, path: Path, content: bytes, *, force: bool) -> str:
    if not root.is_dir():
        raise ForgehandError(
            "invalid_usage", f"{root} is not a folder.", next_step="Name the agent's folder."
        )
    if not path.resolve().is_relative_to(root.resolve()):
        raise ForgehandError("invalid_usage", f"{path} leads out of {root}.", next_step="Remove the link.")
    try:
        existed = path.exists()
        if existed and path.read_bytes() == content:
            return "unchanged"
        if existed and not force:
            return "kept"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        message = f"{path} cannot be written: {error.strerror}."
        raise ForgehandError(
            "invalid_usage", message, next_step="Correct that, or name another folder."
        ) from None
    return "replaced" if existed else "created"
