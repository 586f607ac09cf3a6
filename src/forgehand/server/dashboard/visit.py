"""One request to the dashboard: who sent it, and what it carries."""

import asyncio
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from hmac import compare_digest
from urllib.parse import parse_qsl, quote, urlencode

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from forgehand.failures import ForgehandError
from forgehand.server.dashboard.credentials import Credentials
from forgehand.server.dashboard.sessions import Sessions, derived
from forgehand.server.service import Service

ROOT = "/dashboard"
SESSION_COOKIE = "forgehand_session"

_BODY_BYTES = 8192
_BODY_SECONDS = 10


@dataclass(frozen=True)
class Visit:
    service: Service
    request: Request
    is_api: bool
    form: Mapping[str, str] = field(default_factory=dict, repr=False)

    @cached_property
    def credentials(self) -> Credentials:
        return Credentials.of(self.service.setup)

    @property
    def logins(self) -> Sessions:
        lifetime = self.service.setup.settings.admin.session_ttl_seconds
        return Sessions(self.service.database, self.credentials, "login", lifetime)

    @property
    def token(self) -> str:
        return self._bearer or self.request.cookies.get(SESSION_COOKIE, "")

    @property
    def path(self) -> str:
        """Below the dashboard's root, whether or not a proxy took the prefix off."""
        scope = self.request.scope
        return str(scope["path"].removeprefix(scope.get("root_path", "")).removeprefix(ROOT))

    def url(self, path: str = "", /, **parameters: object) -> str:
        query = urlencode({name: value for name, value in parameters.items() if value not in (None, "")})
        return f"{self.service.live.at_start.path_prefix}{ROOT}{quote(path)}{'?' * bool(query)}{query}"

    def admit(self) -> None:
        if not self.logins.has(self.token):
            raise ForgehandError("not_signed_in", "The request has no session, or its session has ended.")
        if self.request.method == "POST" and not self._bearer:
            self.check_form()

    def check_form(self) -> None:
        """Browsers name the sending site only over HTTPS and on loopback, so forms carry a proof as well."""
        is_own = self.request.headers.get("sec-fetch-site", "same-origin") == "same-origin"
        sent = self.form.get("proof", "")
        if not (is_own and self.token and sent.isascii() and compare_digest(sent, proof(self.token))):
            raise ForgehandError("stale_form", "The form is out of date, or its cookie was not sent.")

    def set_cookie(self, response: Response, name: str, value: str, seconds: int | None = None) -> None:
        public = self.service.live.at_start.public_url or ""
        is_secure = self.request.url.scheme == "https" or public.lower().startswith("https:")
        # Lax and not Strict, so that a link in a chat message opens its run.
        response.set_cookie(
            name, value, seconds, path=self.url(), secure=is_secure, httponly=True, samesite="lax"
        )

    @property
    def _bearer(self) -> str:
        scheme, _, token = self.request.headers.get("authorization", "").partition(" ")
        return token.strip() if self.is_api and scheme.lower() == "bearer" else ""


def proof(token: str) -> str:
    return derived(token, b"form")


async def read_form(request: Request) -> dict[str, str]:
    """A form's fields, or those of a JSON object."""
    body = b""
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            async for chunk in request.stream():
                if len(body := body + chunk) > _BODY_BYTES:
                    raise ForgehandError("bad_parameter", "The request's body is over 8 KB.")
        text = body.decode("utf-8-sig").strip()
        fields = json.loads(text).items() if text.startswith("{") else parse_qsl(text)
    except (TimeoutError, ClientDisconnect):
        raise ForgehandError("bad_parameter", "The request's body did not arrive in time.") from None
    except (ValueError, RecursionError):
        raise ForgehandError("bad_parameter", "The request's body is neither a form nor JSON.") from None
    return {name: str(value) for name, value in fields}
