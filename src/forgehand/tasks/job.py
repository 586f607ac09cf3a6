"""What a mode gets when an event starts it."""

from dataclasses import dataclass

from forgehand.config.layers import Configuration
from forgehand.forges.events import Event
from forgehand.forges.forge import Forge
from forgehand.publish.tracking import TrackingComment
from forgehand.runs.run import Run
from forgehand.tasks.host import Host
from forgehand.triggers.decision import Start


@dataclass(frozen=True, slots=True)
class Job:
    host: Host
    forge: Forge
    event: Event
    start: Start
    configuration: Configuration
    run: Run
    tracking: TrackingComment
    """Loaded, and saying that the run is under way. If the mode leaves it so, it gets the run's report."""
