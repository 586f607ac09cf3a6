"""One announcement on its way to one channel."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field

from forgehand.channels.announcement import Announcement, ReadFile
from forgehand.channels.outcome import is_suppressed
from forgehand.config.outputs import Author, Channel
from forgehand.failures import ForgehandError
from forgehand.result import Delivery

Sleep = Callable[[float], Awaitable[None]]


@dataclass(frozen=True, slots=True)
class Errand:
    name: str
    channel: Channel
    announcement: Announcement
    env: Mapping[str, str] = field(repr=False)
    person: Author
    read_file: ReadFile | None
    sleep: Sleep

    @property
    def is_quiet(self) -> bool:
        return is_suppressed(self.channel, self.announcement.result)

    def suppressed(self) -> Delivery:
        return Delivery(channel=self.name, status="suppressed", detail="The review found no problems.")

    def sent(self, detail: str = "", url: str | None = None) -> Delivery:
        return Delivery(channel=self.name, status="sent", detail=detail, url=url)


def secret(env: Mapping[str, str], variable: str | None) -> str:
    if value := env.get(variable or "", "").strip():
        return value
    raise ForgehandError("missing_host_secret", f"{variable} is empty or not set.")
