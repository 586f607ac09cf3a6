"""Connections that follow the proxy and certificate settings of a given environment."""

import ssl
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from ipaddress import ip_address, ip_network
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

import httpx2

from forgehand.failures import ForgehandError


def client_for(url: httpx2.URL, env: Mapping[str, str]) -> httpx2.AsyncClient:
    """A client for the origin of `url` alone."""
    proxy = _proxy(url, env)
    # Loading the trusted certificates is slow, so plain HTTP gets a context that trusts nothing.
    tls = _trusted(env) if url.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        via = proxy and httpx2.Proxy(proxy, ssl_context=_trusted(env) if proxy.startswith("https:") else None)
        transport = httpx2.AsyncHTTPTransport(
            verify=tls, proxy=via or None, limits=httpx2.Limits(max_connections=8)
        )
    except (ValueError, ImportError, httpx2.InvalidURL):
        # The address is left out, as it may hold a password.
        raise ForgehandError(
            "invalid_config",
            f"The proxy for {url.host} is not a usable http:// or https:// address.",
            next_step=f"Correct {url.scheme.upper()}_PROXY or ALL_PROXY.",
        ) from None
    timeout = httpx2.Timeout(60, connect=10, pool=None)
    return httpx2.AsyncClient(transport=transport, trust_env=False, timeout=timeout)


def _proxy(url: httpx2.URL, env: Mapping[str, str]) -> str | None:
    def setting(name: str) -> str:
        return env.get(f"{name}_proxy") or env.get(f"{name.upper()}_PROXY", "")

    proxy = setting(url.scheme) or setting("all")
    if not proxy or _is_exempt(url, setting("no")):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _is_exempt(url: httpx2.URL, no_proxy: str) -> bool:
    """Address ranges count too, as they do for git."""
    for entry in no_proxy.split(","):
        with suppress(ValueError):
            if ip_address(url.host) in ip_network(entry.strip(), strict=False):
                return True
    return bool(proxy_bypass_environment(url.netloc.decode(), {"no": no_proxy}))


def _trusted(env: Mapping[str, str]) -> ssl.SSLContext:
    file = env.get("SSL_CERT_FILE") or None
    try:
        return _load(file, env.get("SSL_CERT_DIR") or None)
    except OSError as error:
        raise ForgehandError(
            "unreadable_file",
            f"SSL_CERT_FILE names {file}, which holds no readable certificates: {error.strerror}.",
            next_step="Set SSL_CERT_FILE to a file of PEM certificates.",
        ) from None


@cache
def _load(file: str | None, directory: str | None) -> ssl.SSLContext:
    if file or directory:
        return ssl.create_default_context(cafile=file, capath=directory)
    return httpx2.create_ssl_context(trust_env=False)
