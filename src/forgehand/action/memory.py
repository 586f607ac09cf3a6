"""How much memory is in use, against each limit that could end this process."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import psutil

MB = 2**20
_MOST_HEADROOM = 256 * MB


@dataclass(frozen=True, slots=True)
class Reading:
    scope: str
    used: int
    """Without the cache that the kernel would give up."""
    limit: int
    headroom: int = 0
    """What is kept free, so that the run can still report."""

    @property
    def left(self) -> int:
        return self.limit - self.headroom - self.used

    def __str__(self) -> str:
        return f"{self.used // MB:,} MB of the {self.limit // MB:,} MB that {self.scope} allows"


@dataclass(frozen=True, slots=True)
class _Layout:
    """What one version of cgroups calls its files and counters."""

    limit: str
    usage: str
    reclaimable: tuple[str, ...]
    events: str


_V1 = _Layout(
    "memory.limit_in_bytes",
    "memory.usage_in_bytes",
    ("total_active_file", "total_inactive_file"),
    "memory.oom_control",
)
_V2 = _Layout(
    "memory.max", "memory.current", ("active_file", "inactive_file", "slab_reclaimable"), "memory.events"
)


class Gauge:
    def __init__(self, root: Path = Path("/")) -> None:
        self._groups = list(_cgroups(root))

    def tightest(self, configured_mb: int | None = None) -> Reading:
        machine, swap = psutil.virtual_memory(), psutil.swap_memory()
        used, total = machine.total - machine.available + swap.used, machine.total + swap.total
        readings = [_enforced("the machine", used, total), *self._containers()]
        if configured_mb:
            readings.append(Reading("`action.max_memory_mb`", own_use(), configured_mb * MB))
        return min(readings, key=lambda reading: reading.left)

    def kills(self) -> int:
        """How many processes of this one's cgroup the kernel has killed for memory."""
        for folder, layout in self._groups:
            with suppress(OSError, KeyError):
                return _counters(folder / layout.events)["oom_kill"]
        return 0

    def _containers(self) -> Iterator[Reading]:
        for folder, layout in self._groups:
            with suppress(OSError, ValueError):  # A group with no limit has no such file, or says `max`.
                limit, usage = (int((folder / name).read_text()) for name in (layout.limit, layout.usage))
                counters = _counters(folder / "memory.stat")
                cache = sum(counters.get(name, 0) for name in layout.reclaimable)
                yield _enforced("the container", usage - cache, limit)


def own_use() -> int:
    """Of this process and all below it, without mapped files such as git's packs."""
    total, process = 0, psutil.Process()
    for member in (process, *process.children(recursive=True)):
        with suppress(psutil.Error):
            memory = member.memory_info()
            total += memory.rss - getattr(memory, "shared", 0)
    return total


def _enforced(scope: str, used: int, limit: int) -> Reading:
    return Reading(scope, used, limit, min(limit // 10, _MOST_HEADROOM))


def _counters(file: Path) -> dict[str, int]:
    return {name: int(value) for name, value in map(str.split, file.read_text().splitlines())}


def _cgroups(root: Path) -> Iterator[tuple[Path, _Layout]]:
    """This process's groups, innermost first. A container may see only the innermost, mounted as the top."""
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, name = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        mount, group = root / "sys/fs/cgroup" / controllers, PurePosixPath(name).relative_to("/")
        for level in (group, *group.parents):
            if (mount / level).is_dir():
                yield mount / level, _V1 if controllers else _V2
