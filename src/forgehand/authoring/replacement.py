"""One exact replacement in a file that the model has seen masked."""

from forgehand.secrets.detection import find_secrets
from forgehand.secrets.masking import MASK, mask


def replaced(text: str, old: str, new: str) -> str:
    """Raises ValueError with what to tell the model. Line ends come back as LF."""
    text, old, new = (part.replace("\r\n", "\n") for part in (text, old, new))
    shown = mask(text)
    start = shown.find(old)
    if start < 0:
        raise ValueError("`old_text` is not in the file. Read it again, and copy it without line numbers.")
    if shown.find(old, start + 1) >= 0:
        raise ValueError("`old_text` is in the file more than once. Add the lines around the one you mean.")
    return text[: _unmasked(text, start)] + new + text[_unmasked(text, start + len(old)) :]


def _unmasked(text: str, offset: int) -> int:
    """Where a place in the masked text lies in the real one."""
    for secret in find_secrets(text):
        if offset <= secret.start:
            break
        if offset < secret.start + len(MASK):
            raise ValueError(f"`old_text` must hold all of {MASK}, or none of it.")
        offset += secret.end - secret.start - len(MASK)
    return offset
