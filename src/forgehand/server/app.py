"""The server's addresses."""

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Mount, Route

from forgehand.server.service import Service


def create_app(service: Service) -> Starlette:
    routes: list[BaseRoute] = [
        Route("/healthz", _health),
    ]
    # Some proxies take the prefix off, and some leave it on.
    prefix = service.live.at_start.path_prefix
    return Starlette(routes=[*routes, Mount(prefix, routes=routes)] if prefix else routes)


async def _health(request: Request) -> Response:
    return JSONResponse({"status": "ok"})
