"""The hidden marker by which a later run knows what has been answered."""

import re
from collections.abc import Iterable

_MARKER = re.compile(r"<!-- forgehand:answered ([\w -]+) -->")
_ANY_MARKER = re.compile(r"<!-- forgehand[^<>]*-->")


def marker(keys: Iterable[str]) -> str:
    return f"<!-- forgehand:answered {' '.join(dict.fromkeys(keys))} -->"


def keys_in(body: str) -> set[str]:
    """To be believed only of a comment that forgehand's own account wrote."""
    return {key for found in _MARKER.findall(body) for key in found.split()}


def without_markers(body: str) -> str:
    """One of forgehand's comments, as people see it."""
    return _ANY_MARKER.sub("", body).strip()
