"""What a commit must not hold. Each guard refuses with a category of its own."""

import re
from collections.abc import Mapping, Sequence

from forgehand.config.files import INSTRUCTION_FILES, SETTINGS_FILE, is_control_file
from forgehand.failures import ForgehandError
from forgehand.secrets.masking import MASK
from forgehand.vcs.paths import path_text
from forgehand.vcs.tree import GitTree
from forgehand.workspace.edits import Edit
from forgehand.workspace.repository import ABSENT
from forgehand.workspace.selection import is_credential

_LISTED = 10
_CONFLICT_MARKER = re.compile(rb"^(?:(?:<{7}|>{7})(?: [^\r\n]*)?|={7})(?=\r?$)", re.MULTILINE)


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(f"`{path_text(name.encode(errors='surrogateescape'))}`" for name in names[:_LISTED])
    return shown + (f" and {len(names) - _LISTED:,} more" if len(names) > _LISTED else "")


def check_count(paths: Sequence[str], limit: int) -> None:
    if limit and len(paths) > limit:
        message = f"{len(paths):,} files changed, and `limits.max_commit_files` is {limit}: {listed(paths)}."
        raise ForgehandError("too_many_files", message)


def check_credential_files(edits: Sequence[Edit]) -> None:
    if found := [edit.path for edit in edits if edit.is_new and is_credential(edit.path)]:
        raise ForgehandError("credential_file", f"A new file is named like a credential: {listed(found)}.")


def check_control_files(edits: Sequence[Edit], head: GitTree) -> None:
    entries = (head.entry(name) for name in (SETTINGS_FILE, *INSTRUCTION_FILES))
    link_targets = {path_text(entry.path) for entry in entries if entry}
    if found := [edit.path for edit in edits if is_control_file(edit.path) or edit.path in link_targets]:
        raise ForgehandError(
            "control_file", f"The change edits what steers CI or forgehand: {listed(found)}."
        )


def check_large_files(edits: Sequence[Edit], attributes: Mapping[str, Mapping[str, object]]) -> None:
    kept = [edit.path for edit in edits if edit.after.mode != ABSENT]
    if found := [path for path in kept if attributes[path].get("filter") == "lfs"]:
        raise ForgehandError("large_file_storage", f"The change edits files of Git LFS: {listed(found)}.")


def _masks(content: bytes) -> int:
    # Without its NULs, UTF-16 spells the mask as UTF-8 does.
    return content.replace(b"\0", b"").count(MASK.encode())


def check_mask(path: str, before: bytes, after: bytes) -> None:
    if _masks(after) > _masks(before):
        message = f"{listed([path])} would hold {MASK}, which only stands in for a hidden value."
        raise ForgehandError("masked_secret", message)


def check_conflicts(contents: Mapping[str, bytes | None], sides: Sequence[GitTree]) -> None:
    """A marker that one side of the merge already held is part of the file."""
    found = [
        path
        for path, content in contents.items()
        if (markers := _markers(content))
        and markers.difference(*(_markers(side.read(path)) for side in sides))
    ]
    if found:
        raise ForgehandError("conflicts_remain", f"The merge is still in conflict in {listed(found)}.")


def _markers(content: bytes | None) -> set[bytes]:
    return set(_CONFLICT_MARKER.findall(content or b""))
