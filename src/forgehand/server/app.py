"""The server's addresses."""

from starlette.applications import Starlette
from starlette.routing import BaseRoute, Mount, Route

from forgehand.server.dashboard.routes import dashboard_routes
from forgehand.server.health import health_routes
from forgehand.server.intake import Intake
from forgehand.server.metrics import Metrics
from forgehand.server.service import Service


def create_app(service: Service) -> Starlette:
    metrics = Metrics(service)
    intake = Intake(service, metrics)
    routes: list[BaseRoute] = [
        Route("/webhooks/{name}", intake.webhook, methods=["POST"]),
        Route("/triggers/{name}", intake.call, methods=["POST"]),
        *health_routes(service, metrics),
        *dashboard_routes(service),
    ]
    # Some proxies take the prefix off, and some leave it on.
    prefix = service.live.at_start.path_prefix
    return Starlette(routes=[*routes, Mount(prefix, routes=routes)] if prefix else routes)
