"""A tool that reads pages from the hosts that the operator lists."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from html.parser import HTMLParser
from typing import Any

import httpx2
from pydantic import BaseModel, Field

from forgehand.agents.brief import Tool
from forgehand.agents.tree_tools import MAX_CHARACTERS
from forgehand.forges.network import client_for
from forgehand.secrets.masking import mask

MAX_BYTES = 2_000_000
MAX_REDIRECTS = 5
SECONDS = 30
_TEXT = re.compile(r"text/|json|xml|yaml|javascript|toml")
_UNSHOWN = ("script", "style", "svg", "template")
_BLOCKS = re.compile(r"p|div|br|li|tr|h[1-6]|pre|dt|dd|section|title")


class Page(BaseModel):
    url: str
    offset: int = Field(0, ge=0, description="The character to start at.")


def fetch_tool(hosts: Sequence[str], env: Mapping[str, str]) -> Tool[Any]:
    async def run(page: Page) -> str:
        try:
            async with asyncio.timeout(SECONDS):
                text = await _fetch(httpx2.URL(page.url), hosts, env)
        except (httpx2.HTTPError, httpx2.InvalidURL, TimeoutError) as error:
            raise ValueError(
                f"The page could not be read: {str(error) or f'it took over {SECONDS} s'}."
            ) from error
        end = page.offset + MAX_CHARACTERS
        return text[page.offset : end] + (f"\n[There is more, from offset {end}.]" if text[end:] else "")

    return Tool("fetch", f"Read a web page as text. Only from these hosts: {', '.join(hosts)}.", Page, run)


def is_listed(url: httpx2.URL, hosts: Sequence[str]) -> bool:
    """An entry with no port stands for the scheme's own."""
    address = url.netloc.decode().lower()
    return (
        url.scheme in ("http", "https") and not url.userinfo and any(fnmatchcase(address, h) for h in hosts)
    )


async def _fetch(url: httpx2.URL, hosts: Sequence[str], env: Mapping[str, str]) -> str:
    for _ in range(MAX_REDIRECTS + 1):
        if not is_listed(url, hosts):
            raise ValueError(f"{url} is not on a host that `fetch.hosts` lists. Do not ask again.")
        async with client_for(url, env) as http, http.stream("GET", url) as response:
            if not response.has_redirect_location:
                return await _text(response)
            url = url.join(response.headers["location"])
    raise ValueError(f"The page redirects more than {MAX_REDIRECTS} times.")


async def _text(response: httpx2.Response) -> str:
    kind = response.headers.get("content-type", "text/plain").lower()
    if not response.is_success:
        raise ValueError(f"The server answered {response.status_code} {response.reason_phrase}.")
    if not _TEXT.search(kind):
        raise ValueError(f"The page is {kind}, which is not text.")
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > MAX_BYTES:
            raise ValueError(f"The page is over {MAX_BYTES:,} bytes.")
    text = body.decode(response.encoding or "utf-8", errors="replace")
    return await asyncio.to_thread(lambda: mask(_Words().of(text) if "html" in kind else text))


class _Words(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self._pieces: list[str] = []
        self._inside: str | None = None

    def of(self, page: str) -> str:
        self.feed(page)
        self.close()
        return "\n".join(line.rstrip() for line in "".join(self._pieces).split("\n") if line.strip())

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._inside = self._inside or (tag if tag in _UNSHOWN else None)
        self._pieces.append("\n" if _BLOCKS.fullmatch(tag) else " " if tag in ("td", "th") else "")

    def handle_endtag(self, tag: str) -> None:
        if tag == self._inside:
            self._inside = None

    def handle_data(self, data: str) -> None:
        if not self._inside:
            self._pieces.append(data)
