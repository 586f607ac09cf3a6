"""The files that `init` writes, and what is then left to do."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from forgehand.config.files import SETTINGS_FILE
from forgehand.failures import ForgehandError
from forgehand.forges.locate import locate_remote
from forgehand.forges.records import ForgeKind
from forgehand.onboarding.source import Source, read_address
from forgehand.templating import render

FORGE_NAMES: Mapping[ForgeKind, str] = {
    "github": "GitHub",
    "gitlab": "GitLab",
    "gitea": "Gitea",
    "forgejo": "Forgejo",
}
_PIPELINE = ".gitlab-ci.yml"
_INCLUDED = ".gitlab/ci/forgehand.yml"
_WORKFLOW_FOLDERS: Mapping[ForgeKind, tuple[str, ...]] = {
    "github": (".github/workflows",),
    "gitea": (".gitea/workflows", ".github/workflows"),
    "forgejo": (".forgejo/workflows", ".gitea/workflows", ".github/workflows"),
}
_SIGNS: Mapping[str, ForgeKind] = {
    ".forgejo": "forgejo",
    ".gitea": "gitea",
    _PIPELINE: "gitlab",
    ".github": "github",
}
_TO_FILL_IN = "OWNER/forgehand", "REF"


@dataclass(frozen=True, slots=True)
class Scaffold:
    kind: ForgeKind
    files: dict[str, str]
    steps: list[str]
    """Markdown, in order."""


def detect_forge(root: Path, remote: str, env: Mapping[str, str]) -> ForgeKind:
    if repo := locate_remote(remote, env):
        return repo.kind
    host = address.host if (address := read_address(remote)) else None
    kinds = [*_hinted(host), *(kind for sign, kind in _SIGNS.items() if (root / sign).exists())]
    if not kinds:
        raise ForgehandError("unknown_forge", f"Nothing shows which forge {host or 'this repository'} uses.")
    return kinds[0]


def plan(root: Path, kind: ForgeKind, remote: str, source: Source | None) -> Scaffold:
    here = read_address(remote)
    is_elsewhere = bool(source and source.origin and (not here or source.host != here.host))
    # GitHub takes an action only from its own server, or from the public one.
    is_unreachable = bool(kind == "github" and source and is_elsewhere and source.host != "github.com")
    usable = None if is_unreachable else source
    path, ref = (usable.path, usable.ref) if usable else _TO_FILL_IN
    origin = (usable and usable.origin) or (here and here.origin) or "https://SERVER"
    values = {
        "kind": kind,
        "workflow": _workflow(root, kind),
        "repository": path if kind == "github" else f"{origin}/{path}",
        "ref": ref,
        "docs": _docs(usable, kind) if usable and (is_elsewhere or kind == "gitlab") else None,
        "is_placeholder": not usable or (kind != "github" and origin == "https://SERVER"),
        "is_unreachable": is_unreachable,
        "is_included": _workflow(root, kind) == _INCLUDED,
    }
    template = "gitea" if kind == "forgejo" else kind
    files = {
        str(values["workflow"]): render(__package__, f"{template}.yml.jinja", **values),
        SETTINGS_FILE: render(__package__, "settings.yml"),
    }
    return Scaffold(kind, files, render(__package__, "steps.md", **values).split("\n\n"))


def create(root: Path, name: str, text: str) -> bool:
    """False if something has that name already, which is left as it is."""
    file = root / name
    if file.is_symlink() or file.exists():
        return False
    if not file.resolve().is_relative_to(root.resolve()):
        raise ForgehandError("unwritable_file", f"A link would take {name} out of the checkout.")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("x", encoding="utf-8", newline="\n") as stream:
            stream.write(f"{text}\n")
    except OSError as error:
        raise ForgehandError("unwritable_file", f"Cannot write {name}: {error.strerror}.") from None
    return True


def _workflow(root: Path, kind: ForgeKind) -> str:
    if kind == "gitlab":
        pipeline = root / _PIPELINE
        is_taken = pipeline.is_file() and b"forgehand action" not in pipeline.read_bytes()
        return _INCLUDED if is_taken else _PIPELINE
    # Gitea and Forgejo read only the first folder that exists, so a new one would switch other workflows off.
    folders = _WORKFLOW_FOLDERS[kind]
    return f"{next((folder for folder in folders if (root / folder).is_dir()), folders[0])}/forgehand.yml"


def _hinted(host: str | None) -> list[ForgeKind]:
    return [kind for kind in get_args(ForgeKind) if kind in (host or "").replace("codeberg", "forgejo")]


def _docs(source: Source, kind: ForgeKind) -> str:
    """A server whose name gives no hint is taken to be of this repository's kind."""
    view = "src" if [*_hinted(source.host), kind][0] in ("gitea", "forgejo") else "blob"
    return f"{source.origin or '$CI_SERVER_URL'}/{source.path}/{view}/{source.ref}/docs"
