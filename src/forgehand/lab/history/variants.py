"""The settings that a benchmark compares."""

from collections.abc import Sequence
from dataclasses import dataclass

from forgehand.config.layers import Configuration, Layer
from forgehand.config.schema import Settings


@dataclass(frozen=True, slots=True)
class Variant:
    name: str
    configuration: Configuration


def without_hindsight(configuration: Configuration, flags: Sequence[Layer]) -> Configuration:
    """Today's settings, less whatever could tell the model of a later fix or answer in its place.

    Instructions are often written after the defect that they warn of, so only the command line's stay.
    """
    values = configuration.settings.model_dump(mode="json")
    given = {text for layer in flags for text in layer.settings.instructions}
    values |= {"instructions": [text for text in values["instructions"] if text in given], "mcp": {}}
    values["fetch"]["hosts"] = values["agent"]["own_tools"] = values["rate_limit"]["fallback_models"] = []
    return Configuration(Settings.model_validate(values), configuration.assignments)
