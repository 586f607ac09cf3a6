"""What a phase is given to work with."""

from dataclasses import dataclass, field
from typing import Any

from forgehand.authoring.bench import Bench
from forgehand.authoring.request import Request
from forgehand.config.layers import Configuration
from forgehand.forges.forge import Forge
from forgehand.result import Check
from forgehand.tasks.site import Site
from forgehand.tasks.writing import WritingTask
from forgehand.workflows.checkpoints import Checkpoint
from forgehand.workflows.definition import Phase, Workflow
from forgehand.workflows.machine import Fault, Step


@dataclass(frozen=True, slots=True)
class Shop:
    """What all the phases that one process runs have in common."""

    workflow: Workflow
    task: WritingTask
    configuration: Configuration
    forge: Forge | None
    site: Site
    bench: Bench
    request: Request
    ports: range
    on_base: dict[str, Check] = field(default_factory=dict)
    """How each command that has failed here ends on the untouched base."""

    def commands_of(self, phase: Phase) -> list[str]:
        shared = self.task.settings.implement.verify.commands if phase.kind == "test" else ()
        return list(dict.fromkeys([*shared, *phase.gate.commands]))

    @property
    def commands(self) -> list[str]:
        """Of every gate."""
        return list(dict.fromkeys(one for phase in self.workflow.phases for one in self.commands_of(phase)))


@dataclass(frozen=True, slots=True)
class Attempt:
    shop: Shop
    phase: Phase
    checkpoint: Checkpoint
    """As the phase found it."""
    notes: list[str] = field(default_factory=list)

    def step(self, summary: str, artifact: dict[str, Any], fault: Fault | None = None, **more: Any) -> Step:
        phase, notes = self.phase, tuple(dict.fromkeys(self.notes))
        return Step(
            phase=phase.name,
            kind=phase.kind,
            summary=summary,
            artifact=artifact,
            fault=fault,
            notes=notes,
            **more,
        )
