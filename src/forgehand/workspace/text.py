"""New text for a file, saved the way that the file already is."""

import codecs
import re
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from itertools import takewhile

from forgehand.failures import ForgehandError

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_BOMS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


def as_utf8(content: bytes) -> bytes:
    """Text in UTF-16 or UTF-32 as UTF-8, and anything else as it is."""
    _, codec = _encoding(content)
    return content if codec == "utf-8" else content.decode(codec, errors="replace").encode()


def saved_like(old: bytes, text: str, path: str) -> bytes:
    """A line that is unchanged keeps its very bytes. Any other takes the file's encoding and usual line end."""
    bom, codec = _encoding(old)
    body = old[len(bom) :]
    try:
        lines = shown = _LINE.findall(body.decode(codec))
    except UnicodeDecodeError:
        # Latin-1 carries any bytes through. Whoever read the file saw U+FFFD in place of those above ASCII.
        lines, codec = _LINE.findall(body.decode("latin-1")), "latin-1"
        shown = [line.encode(codec).decode(errors="replace") for line in lines]
    wanted = _LINE.findall(text.removeprefix("\ufeff") if old else text)
    kept = _originals([_ended(line, "\n") for line in wanted], [_ended(line, "\n") for line in shown])
    ends = Counter("\r\n" if line.endswith("\r\n") else "\n" for line in lines if line.endswith("\n"))
    for usual, _ in ends.most_common(1):
        wanted = [_ended(line, usual) for line in wanted]
    text = "".join(line if at is None else lines[at] for line, at in zip(wanted, kept, strict=True))
    try:
        return bom + text.encode(codec)
    except UnicodeEncodeError as error:
        message = f"`{path}` is saved as {codec}, which cannot hold {error.object[error.start]!a}."
        raise ForgehandError("file_refused", message) from None


def _encoding(content: bytes) -> tuple[bytes, str]:
    return next((known for known in _BOMS if content.startswith(known[0])), (b"", "utf-8"))


def _ended(line: str, end: str) -> str:
    return line[:-1].removesuffix("\r") + end if line.endswith("\n") else line


def _originals(new: Sequence[str], old: Sequence[str]) -> list[int | None]:
    """For each new line, the old one that it repeats. The ends pair first, so that equal lines do not shift."""
    start = _shared(new, old)
    end = _shared(new[start:][::-1], old[start:][::-1])
    places: dict[str, deque[int]] = defaultdict(deque)
    for at in range(start, len(old) - end):
        places[old[at]].append(at)
    middle = [places[line].popleft() if places[line] else None for line in new[start : len(new) - end]]
    return [*range(start), *middle, *range(len(old) - end, len(old))]


def _shared(first: Sequence[str], second: Sequence[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, first, second)))
