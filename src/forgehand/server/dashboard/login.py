"""Signing in and out."""

import asyncio
import logging
import re
from concurrent.futures import ThreadPoolExecutor

from starlette.responses import RedirectResponse, Response

from forgehand.failures import ForgehandError
from forgehand.server.dashboard import responses
from forgehand.server.dashboard.sessions import Sessions, new_token
from forgehand.server.dashboard.throttle import Throttle
from forgehand.server.dashboard.visit import SESSION_COOKIE, Visit, proof

_BROWSER_COOKIE = "forgehand_browser"
_BROWSER_SECONDS = 180 * 86400
_BELOW_THE_ROOT = re.compile(r"(/[\w-]+)*(\?[\w%&=+.~-]*)?", re.ASCII)

_log = logging.getLogger(__name__)


class Login:
    def __init__(self) -> None:
        self._throttle = Throttle()
        self._checker = ThreadPoolExecutor(1, "password")  # One at a time, as each takes 64 MB.

    async def submit(self, visit: Visit) -> Response:
        if not visit.is_api:
            visit.check_form()
        browsers = Sessions(visit.service.database, visit.credentials, "browser", _BROWSER_SECONDS)
        browser = visit.request.cookies.get(_BROWSER_COOKIE, "")
        is_known = await asyncio.to_thread(browsers.has, browser)
        try:
            await self._check(visit, browser if is_known else None)
        except ForgehandError as error:
            if visit.is_api:
                raise
            return _form(visit, visit.token, error)
        logins = visit.logins
        token = await asyncio.to_thread(logins.begin)
        if visit.is_api:
            return responses.document("login", {"token": token, "expires_in": logins.lifetime})
        response = _onward(visit)
        visit.set_cookie(response, SESSION_COOKIE, token, logins.lifetime)
        if not is_known:
            visit.set_cookie(
                response, _BROWSER_COOKIE, await asyncio.to_thread(browsers.begin), _BROWSER_SECONDS
            )
        return response

    async def _check(self, visit: Visit, known_browser: str | None) -> None:
        address = visit.request.client.host if visit.request.client else ""
        attempt = self._throttle.admit(address, known_browser)
        given = (visit.form.get("username", ""), visit.form.get("password", ""))
        if not await asyncio.wrap_future(self._checker.submit(visit.credentials.accept, *given)):
            _log.warning("A wrong login to the dashboard came from %s.", address)
            raise ForgehandError("wrong_login", "The user name or password is wrong.")
        self._throttle.forgive(attempt)


def show(visit: Visit) -> Response:
    if visit.is_api:
        raise ForgehandError("bad_parameter", "To sign in, POST a `username` and a `password` here.")
    if visit.logins.has(visit.token):
        return _onward(visit)
    # Until the login replaces it, the cookie only ties this form to this browser.
    token = visit.token or new_token()
    response = _form(visit, token)
    if not visit.token:
        visit.set_cookie(response, SESSION_COOKIE, token)
    return response


def sign_out(visit: Visit) -> Response:
    visit.logins.end(visit.token)
    response = (
        responses.document("logout", {}) if visit.is_api else RedirectResponse(visit.url("/login"), 303)
    )
    visit.set_cookie(response, SESSION_COOKIE, "", 0)
    return response


def _form(visit: Visit, token: str, error: ForgehandError | None = None) -> Response:
    values = {"proof": proof(token), "error": error, "username": visit.form.get("username", "")}
    return responses.page(visit, "login", values, error)


def _onward(visit: Visit) -> Response:
    wanted = visit.request.query_params.get("next", "")
    return RedirectResponse(visit.url() + (wanted if _BELOW_THE_ROOT.fullmatch(wanted) else ""), 303)
