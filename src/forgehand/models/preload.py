"""Loads the model libraries, which takes most of a quick run's time."""

import threading
from importlib import import_module

from forgehand.models.clients import connector, ssl_context
from forgehand.models.lazy_sdks import load_sdks_lazily
from forgehand.models.spec import ModelSpec

# Two threads that import the same circular packages can each see the other's half-made modules.
_importing = threading.Lock()


def preload(spec: ModelSpec) -> None:
    """Imports the model's SDK and loads the certificates. It blocks, and sends nothing."""
    with _importing:
        load_sdks_lazily()
        import_module("forgehand.models.chain")
        connector(spec)
        ssl_context(spec)
