"""Where a run's time went, in seconds from its start."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from forgehand.result import Result
from forgehand.server.dashboard.pages.page import Data

_STEPS_SHOWN = 400
_CHARACTERS_SHOWN = 1500
_TEXTS = ("prompt", "text", "arguments", "reason")


def stages(begun: Sequence[tuple[float, str]], result: Result) -> list[Data]:
    start = result.started_at.timestamp()
    marks = [(min(max(at - start, 0), result.seconds), name) for at, name in begun]
    return [
        {"name": name, "start": at, "end": end}
        for (at, name), (end, _) in pairwise([*marks, (result.seconds, "")])
    ]


def conversations(transcript: Sequence[Mapping[str, Any]]) -> list[Data]:
    """Each gets a like share of the steps that a page can hold."""
    by_name = defaultdict(list)
    for entry in transcript:
        by_name[entry.get("conversation", "agent")].append(entry)
    return [
        {
            "name": name,
            "start": entries[0].get("seconds", 0),
            "end": entries[-1].get("seconds", 0),
            "cost_usd": sum(entry.get("usage", {}).get("cost_usd", 0) for entry in entries),
            "step_count": len(entries),
            "steps": [_step(entry) for entry in entries[: _STEPS_SHOWN // len(by_name)]],
        }
        for name, entries in by_name.items()
    ]


def _step(entry: Mapping[str, Any]) -> Data:
    text = str(next(filter(None, map(entry.get, _TEXTS)), ""))
    return {
        "seconds": entry.get("seconds", 0),
        "kind": entry.get("kind", "step"),
        "subject": entry.get("tool") or entry.get("model"),
        "usage": entry.get("usage"),
        "text": text[:_CHARACTERS_SHOWN],
        "is_cut": len(text) > _CHARACTERS_SHOWN,
    }
