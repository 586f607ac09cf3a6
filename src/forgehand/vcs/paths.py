"""Paths and modes as git records them."""

import posixpath
import re

REGULAR, SYMLINK, SUBMODULE, DIRECTORY = "100644", "120000", "160000", "40000"
_CONTROL = re.compile(rb"[\x01-\x08\x0e-\x1a\x1c-\x1f]")


def path_text(raw: bytes) -> str:
    """A name fit for JSON and prompts. Bytes that are not UTF-8 are spelt out, so names stay distinct."""
    return raw.decode(errors="backslashreplace")


def inside(path: str) -> str | None:
    """The plain form of a relative path, empty for the root, or None if it leaves the tree."""
    plain = posixpath.normpath(path)
    if "\0" in plain or plain.partition("/")[0] in ("", ".."):
        return None
    return "" if plain == "." else plain


def is_binary(content: bytes) -> bool:
    """Git's own test."""
    return b"\0" in content[:8000]


def is_readable(content: bytes) -> bool:
    """Text, even with a few NUL bytes. Many languages allow one in a comment, which must not hide the code."""
    if not is_binary(content):
        return True
    if b"\n" not in content or content.count(b"\0") > 1 + len(content) // 100:
        return False
    return not _CONTROL.search(content)
