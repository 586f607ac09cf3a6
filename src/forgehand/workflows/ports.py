"""A range of ports that no other run on this machine has."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from forgehand.failures import ForgehandError

_SIZE = 20
_BLOCKS = range(20_000, 30_000, _SIZE)
"""Below the ports that systems hand out by themselves."""


@contextmanager
def reserved_ports() -> Iterator[range]:
    """A block's first port stays bound as its lock, which the kernel frees however this process ends."""
    for first in _BLOCKS:
        ports = range(first + 1, first + _SIZE)
        with socket.socket() as lock:
            if _binds(lock, first) and all(map(_is_free, ports)):
                yield ports
                return
    raise ForgehandError(
        "no_ports", f"No {_SIZE} ports in a row are free from {_BLOCKS.start} to {_BLOCKS.stop}."
    )


def _is_free(port: int) -> bool:
    with socket.socket() as probe:
        return _binds(probe, port)


def _binds(candidate: socket.socket, port: int) -> bool:
    with suppress(OSError):
        candidate.bind(("127.0.0.1", port))
        return True
    return False
