"""The modes that installed packages offer. Nothing of theirs is imported here."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points

from forgehand.config.custom import is_free_keyword

GROUP = "forgehand.modes"


@cache
def installed_modes() -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group=GROUP) if is_free_keyword(point.name)}
