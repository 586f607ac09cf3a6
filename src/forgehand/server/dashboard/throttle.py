"""Limits on guessing the password, in each process. A refused attempt is not counted, so waiting always helps."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from ipaddress import IPv6Address, IPv6Network

from forgehand.failures import ForgehandError

WINDOW_SECONDS = 60
EACH_SOURCE = 5
ALL_STRANGERS = 60


@dataclass(frozen=True, slots=True, eq=False)
class Attempt:
    at: float
    source: str
    is_stranger: bool


class Throttle:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._attempts: list[Attempt] = []

    def admit(self, address: str, known_browser: str | None = None) -> Attempt:
        """An attempt counts before it is checked, so that a burst gets no more tries than a queue would."""
        new = Attempt(self._clock(), known_browser or _network(address), is_stranger=not known_browser)
        self._attempts = [old for old in self._attempts if new.at - old.at < WINDOW_SECONDS]
        own = sum(old.source == new.source for old in self._attempts)
        strangers = sum(old.is_stranger for old in self._attempts)
        if own >= EACH_SOURCE or (new.is_stranger and strangers >= ALL_STRANGERS):
            raise ForgehandError(
                "login_throttled", "There were too many wrong logins. Try again in a minute."
            )
        self._attempts.append(new)
        return new

    def forgive(self, attempt: Attempt) -> None:
        self._attempts = [old for old in self._attempts if old is not attempt]


def _network(address: str) -> str:
    """One IPv6 subscriber has a whole /64."""
    try:
        parsed = IPv6Address(address)
    except ValueError:
        return address
    return str(parsed.ipv4_mapped or IPv6Network((int(parsed), 64), strict=False))
