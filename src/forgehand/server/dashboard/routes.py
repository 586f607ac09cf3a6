"""The dashboard's addresses. Each page and action has a twin under `/api`."""

import asyncio
import inspect
import logging
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from forgehand.failures import ForgehandError
from forgehand.server.dashboard import login, responses
from forgehand.server.dashboard.pages import PAGES
from forgehand.server.dashboard.pages.deliveries import OneDelivery
from forgehand.server.dashboard.pages.page import Page
from forgehand.server.dashboard.pages.run import OneRun, stored
from forgehand.server.dashboard.visit import ROOT, Visit, read_form
from forgehand.server.service import Service

Handler = Callable[[Visit], Response | Awaitable[Response]]
"""A plain function runs in a thread, and a coroutine on the event loop."""

_THREADS = 3
"""Its own and few, so that open dashboards cannot keep threads or connections from the webhooks."""

_log = logging.getLogger(__name__)


def dashboard_routes(service: Service) -> list[BaseRoute]:
    threads = ThreadPoolExecutor(_THREADS, "dashboard")
    handlers: list[tuple[str, str, Handler]] = [
        ("GET", "/login", login.show),
        ("POST", "/login", login.Login().submit),
        *((method, path, partial(_if_admitted, handler)) for method, path, handler in _behind_the_login()),
    ]
    routes: list[BaseRoute] = [
        Route("/", _endpoint(service, threads, _to_dashboard, is_api=False)),
        Mount(f"{ROOT}/static", StaticFiles(packages=[(__package__, "static")])),
    ]
    for root, is_api in ((f"{ROOT}/api", True), (ROOT, False)):
        for method, path, handler in handlers:
            routes.append(Route(root + path, _endpoint(service, threads, handler, is_api), methods=[method]))
    return routes


def _behind_the_login() -> Iterator[tuple[str, str, Callable[[Visit], Response]]]:
    yield "POST", "/logout", login.sign_out
    yield from (("GET", page.path, partial(_show, page)) for page in PAGES)
    for path in ("/runs/{run_id}", "/deliveries/{delivery_id}"):
        yield "POST", f"{path}/retry", _retry
        yield "POST", f"{path}/cancel", _cancel
    yield "GET", "/runs/{run_id}/transcript", _transcript
    yield "GET", "/runs/{run_id}/patch", _patch
    yield "GET", "", partial(_show, PAGES[0])
    yield "GET", "/{rest:path}", _elsewhere


def _endpoint(
    service: Service, threads: ThreadPoolExecutor, handler: Handler, is_api: bool
) -> Callable[[Request], Awaitable[Response]]:
    async def serve(request: Request) -> Response:
        visit = Visit(service, request, is_api)
        try:
            if request.method == "POST":
                visit = replace(visit, form=await read_form(request))
            answer = await asyncio.wrap_future(threads.submit(handler, visit))
            response = await answer if inspect.isawaitable(answer) else answer
        except ForgehandError as error:
            if error.category == "storage":
                _log.error("%s", error.message)
            response = responses.refusal(visit, error)
        response.headers.update(responses.HEADERS)
        return response

    return serve


def _to_dashboard(visit: Visit) -> Response:
    return RedirectResponse(visit.url(), 303)


def _if_admitted(handler: Callable[[Visit], Response], visit: Visit) -> Response:
    visit.admit()
    return handler(visit)


def _show(page: Page, visit: Visit) -> Response:
    query = page.query.read({**visit.request.query_params, **visit.request.path_params})
    data = page.load(visit.service, query)
    if visit.is_api:
        return responses.document(page.name, data)
    return responses.page(visit, page.name, {"page": page, "query": query, **data})


def _retry(visit: Visit) -> Response:
    delivery = visit.service.retry(_target(visit))
    if visit.is_api:
        return responses.document("retry", {"delivery": delivery})
    return RedirectResponse(visit.url(f"/deliveries/{delivery}"), 303)


def _cancel(visit: Visit) -> Response:
    visit.service.cancel(_target(visit))
    if visit.is_api:
        return responses.document("cancel", {})
    return RedirectResponse(visit.url(visit.path.removesuffix("/cancel")), 303)


def _target(visit: Visit) -> int | str:
    given = visit.request.path_params
    return OneRun.read(given).run_id if "run_id" in given else OneDelivery.read(given).delivery_id


def _transcript(visit: Visit) -> Response:
    result = stored(visit.service, OneRun.read(visit.request.path_params))
    return responses.document("transcript", {"entries": visit.service.store.transcript(result.id)})


def _patch(visit: Visit) -> Response:
    work = stored(visit.service, OneRun.read(visit.request.path_params)).work
    if not (work and work.patch):
        raise ForgehandError("no_such_page", "This run left no edits uncommitted.")
    headers = {"Content-Disposition": 'attachment; filename="forgehand.patch"'}
    return Response(work.patch_bytes, headers=headers, media_type="application/octet-stream")


def _elsewhere(visit: Visit) -> Response:
    if visit.path.endswith("/"):
        return RedirectResponse(visit.url(visit.path.rstrip("/"), **visit.request.query_params), 303)
    raise ForgehandError("no_such_page", "The dashboard has nothing at this address.")
