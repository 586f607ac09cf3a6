"""What the tool loop itself says to a model."""

import tomllib
from functools import cache
from importlib.resources import files


def phrase(key: str, /, **values: object) -> str:
    return _templates()[key].format(**values)


@cache
def _templates() -> dict[str, str]:
    return tomllib.loads((files(__package__) / "phrases.toml").read_text(encoding="utf-8"))
