"""What a run wrote, as Markdown for a forge. `markdown` supplies the sanitising filters."""

import gzip
import json
from base64 import encodebytes

from forgehand.publish import sanitize
from forgehand.publish.work_wording import outcome, tally, verdict
from forgehand.result import Result
from forgehand.secrets.masking import mask

__all__ = ["ICONS", "as_json", "outcome", "patch_block", "tally", "verdict"]

ICONS = {
    "fixed": "✅",
    "already_fixed": "☑️",
    "partly_done": "🔶",
    "declined": "✋",
    "answered": "💬",
    "needs_clarification": "❓",
}
_MAX_PATCH_CHARACTERS = 24_000
_MAY_HOLD_A_SECRET = ("credential", "secret", "scan")


def as_json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


def patch_block(result: Result) -> tuple[str, str] | None:
    """The patch and the command that applies it. None where it is too long, or could give a secret away."""
    assert result.work
    patch = result.work.patch
    is_suspect = result.failure and any(word in result.failure.category for word in _MAY_HOLD_A_SECRET)
    if not patch or is_suspect or len(patch) > 10 * _MAX_PATCH_CHARACTERS or mask(patch) != patch:
        return None
    block, command = sanitize.code_block(patch, "diff"), "git apply"
    # A page cannot carry carriage returns, invisible characters or another encoding.
    if f"\n{patch}" not in block or result.work.patch_encoding != "utf-8":
        block = sanitize.code_block(encodebytes(gzip.compress(result.work.patch_bytes, mtime=0)).decode())
        command = "base64 -d | gunzip | git apply"
    return (block, command) if len(block) <= _MAX_PATCH_CHARACTERS else None
