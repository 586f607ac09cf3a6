"""Keep the two ends of a stream of any length."""

from collections.abc import Iterable

HEAD_BYTES = 10_000
TAIL_BYTES = 20_000


class Ends:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._secrets = sorted((secret.encode() for secret in secrets), key=len, reverse=True)
        # With this much more on each side of the cut, a secret that lies across it is still recognised.
        self._margin = max(map(len, self._secrets), default=0)
        self._kept = bytearray()
        self._total = 0

    def add(self, chunk: bytes) -> None:
        self._total += len(chunk)
        self._kept += chunk
        del self._kept[HEAD_BYTES + self._margin : -(TAIL_BYTES + self._margin)]

    def text(self) -> str:
        kept = self._kept.copy()
        for secret in self._secrets:
            kept = kept.replace(secret, b"*" * len(secret))
        if (left_out := self._total - HEAD_BYTES - TAIL_BYTES) > 0:
            kept[HEAD_BYTES:-TAIL_BYTES] = f"\n[{left_out:,} bytes left out]\n".encode()
        return kept.decode(errors="replace")
