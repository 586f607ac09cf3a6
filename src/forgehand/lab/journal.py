"""Each trial's latest state, on disk from its start, so that a killed run loses none."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from forgehand.lab.records import Trial


class Journal:
    def __init__(self, folder: Path) -> None:
        self.path = folder / "trials.jsonl"
        self.path.touch()

    def write(self, trial: Mapping[str, Any], raw: Mapping[str, Any]) -> None:
        with self.path.open("a", encoding="utf-8") as file:
            file.write(json.dumps([trial, raw]) + "\n")

    def read(self) -> tuple[list[Trial], list[dict[str, Any]]]:
        """The trials, and the transcript's entry for each."""
        latest = {}
        with self.path.open(encoding="utf-8") as lines:
            for trial, raw in (json.loads(line) for line in lines if line.endswith("\n")):
                latest[trial["scenario"], trial["number"]] = trial, raw
        entries = [{"kind": "trial", "scenario": s, "trial": n, **raw} for (s, n), (_, raw) in latest.items()]
        return [Trial.model_validate(trial) for trial, _ in latest.values()], entries
