"""The output of `p4 -G`: dictionaries of strings and integers, back to back, in marshal's first format.

The `marshal` module would also build code objects, and allocate whatever length it is told.
"""

from collections.abc import Iterator
from typing import IO

from forgehand.vcs.limits import MAX_READ_BYTES

MAX_RECORD_BYTES = 2 * MAX_READ_BYTES
_FIELD_OVERHEAD = 5

Record = dict[str, bytes]
"""An integer is held as its digits."""


def read_records(stream: IO[bytes]) -> Iterator[Record]:
    """ValueError for anything else, and OverflowError for a record that is too large."""
    while mark := stream.read(1):
        if mark != b"{":
            raise ValueError("it is not a dictionary")
        record, room = {}, MAX_RECORD_BYTES
        while (mark := stream.read(1)) != b"0":
            key = _value(stream, mark, room)
            value = record[key.decode(errors="replace")] = _value(stream, stream.read(1), room - len(key))
            room -= len(key) + len(value) + 2 * _FIELD_OVERHEAD
        yield record


def _value(stream: IO[bytes], mark: bytes, room: int) -> bytes:
    if mark not in (b"s", b"i"):
        raise ValueError("it is cut short, or holds something other than strings and integers")
    number = int.from_bytes(_exactly(stream, 4), "little", signed=mark == b"i")
    if (number if mark == b"s" else 0) > room:
        raise OverflowError
    return _exactly(stream, number) if mark == b"s" else b"%d" % number


def _exactly(stream: IO[bytes], size: int) -> bytes:
    if len(content := stream.read(size)) < size:
        raise ValueError("it is cut short")
    return content
