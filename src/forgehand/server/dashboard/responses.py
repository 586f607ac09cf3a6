"""Answers, as a page or as JSON."""

import json
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version

from jinja2 import Environment
from pydantic_core import to_jsonable_python
from starlette.responses import HTMLResponse, RedirectResponse, Response

from forgehand.failures import ForgehandError, catalogue, docs_location
from forgehand.publish import wording, work_wording
from forgehand.result import Failure
from forgehand.server.dashboard import charts, formats, markup
from forgehand.server.dashboard.pages import PAGES
from forgehand.server.dashboard.throttle import WINDOW_SECONDS
from forgehand.server.dashboard.visit import Visit, proof
from forgehand.templating import templates

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_STATUSES = {
    "bad_parameter": 400,
    "not_signed_in": 401,
    "wrong_login": 401,
    "no_admin": 403,
    "stale_form": 403,
    "no_such_page": 404,
    "wrong_state": 409,
    "login_throttled": 429,
    "storage": 503,
}


def document(name: str, data: Mapping[str, object], error: ForgehandError | None = None) -> Response:
    body = json.dumps({"schema": f"forgehand.dashboard.{name}.v1", **data}, default=to_jsonable_python)
    return _with_status(Response(body, media_type="application/json"), error)


def page(
    visit: Visit, name: str, data: Mapping[str, object], error: ForgehandError | None = None
) -> Response:
    shared = {"visit": visit, "url": visit.url, "proof": proof(visit.token)}
    return _with_status(
        HTMLResponse(_templates().get_template(f"{name}.html").render({**shared, **data})), error
    )


def refusal(visit: Visit, error: ForgehandError) -> Response:
    if error.category == "storage":  # Its message names the database, and the visitor may be anyone.
        error = ForgehandError("storage", "The database does not answer. The server's log says why.")
    if visit.is_api:
        failure = Failure.of(error, docs_location(visit.service.setup.env))
        return document("error", failure.model_dump(exclude={"details"}), error)
    if error.category == "not_signed_in":
        wanted = visit.url(visit.path, **visit.request.query_params).removeprefix(visit.url())
        return RedirectResponse(
            visit.url("/login", next=wanted if visit.request.method == "GET" else ""), 303
        )
    return page(visit, "setup" if error.category == "no_admin" else "error", {"error": error}, error)


def _with_status(response: Response, error: ForgehandError | None) -> Response:
    if error:
        response.status_code = _STATUSES.get(error.category, 500)
    if response.status_code == 429:
        response.headers["Retry-After"] = str(WINDOW_SECONDS)
    return response


@cache
def _templates() -> Environment:
    environment = templates(__package__).overlay(autoescape=True, finalize=markup.visible)
    environment.filters |= formats.FILTERS | {"prose": markup.prose, "inline": markup.inline}
    environment.tests["web"] = markup.is_web
    environment.globals |= {
        "PAGES": PAGES,
        "VERSION": version("forgehand"),  # In the addresses of files that browsers keep.
        "catalogue": catalogue(),
        "wording": wording,
        "work_wording": work_wording,
        "chart": charts.chart,
        "highlighted": markup.highlighted,
    }
    return environment
