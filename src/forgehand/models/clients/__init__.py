"""One module for each vendor SDK, so that a run imports only the SDK that it uses.

Each has `connect(spec, http)`, which gives a model with the SDK's own retries off.
"""

import ssl
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

import httpx2

from forgehand.models.spec import ModelSpec

if TYPE_CHECKING:
    from pydantic_ai.models import Model

# The chain decides how long a call may take. This only keeps the SDKs' shorter defaults out of its way.
TIMEOUT = httpx2.Timeout(24 * 3600, connect=10)

_MODULES = {"chat": "openai", "responses": "openai"}


def connector(spec: ModelSpec) -> Callable[[ModelSpec, httpx2.AsyncClient], "Model"]:
    client = spec.endpoint.client
    return import_module(f"{__name__}.{_MODULES.get(client, client)}").connect  # type: ignore[no-any-return]


def http_client(spec: ModelSpec) -> httpx2.AsyncClient:
    """Follows no redirect, which would take the key and the code elsewhere."""
    limits = httpx2.Limits(max_connections=None, keepalive_expiry=30)
    return httpx2.AsyncClient(verify=ssl_context(spec), timeout=TIMEOUT, limits=limits)


def ssl_context(spec: ModelSpec) -> ssl.SSLContext:
    # Plain HTTP skips the slow loading of certificates, and gets a context that trusts nobody.
    plain = spec.endpoint.url.startswith("http://")
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if plain else _system_trust()


@cache
def _system_trust() -> ssl.SSLContext:
    return httpx2.create_ssl_context()
