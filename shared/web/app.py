"""A FastAPI app from one service or from several."""

import os
import socket
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version

from fastapi import APIRouter, FastAPI
from fastapi.middleware.cors import CORSMiddleware
from prometheus_client import generate_latest
from sqlalchemy import select, true

from shared.settings import settings
from shared.storage.database import transaction
from shared.web import problems
from shared.web.auth import internal_router
from shared.web.caching import Conditional
from shared.web.idempotency import Idempotent
from shared.web.limits import BodyLimit
from shared.web.observing import Observed
from shared.web.remembering import Remembering

OPENAPI_PATH = "/internal/openapi.json"
METRICS_PATH = "/internal/metrics"
HEALTH_PATH = "/healthz"

_internal = internal_router()


@dataclass(frozen=True)
class Service:
    routers: Sequence[APIRouter]
    body_limits: Mapping[str, int] = field(default_factory=dict)  # bytes, by path
    remembered: tuple[str, ...] = ()  # the beginnings of paths whose replies hold until the next forecast


def create_app(*services: Service) -> FastAPI:
    app = FastAPI(
        title="hazecast",
        summary="Air-quality readings in, 72-hour forecasts out.",
        version=version("hazecast"),
        openapi_url=OPENAPI_PATH,
        docs_url=None,
        redoc_url=None,
        responses=problems.DOCUMENTED,
        separate_input_output_schemas=False,
        generate_unique_id_function=lambda route: route.name,
    )
    problems.render_errors(app)
    limits = {path: size for service in services for path, size in service.body_limits.items()}
    # The last one added is the first to see a request.
    app.add_middleware(Idempotent, limits)
    app.add_middleware(BodyLimit, limits)
    app.add_middleware(Remembering, tuple(prefix for service in services for prefix in service.remembered))
    app.add_middleware(Conditional)
    if origins := settings().cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=[origin.rstrip("/") for origin in origins],
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["ETag", "Link", "Location", "Retry-After"],
        )
    app.add_middleware(Observed)
    app.include_router(_internal)
    app.add_api_route(HEALTH_PATH, _health, include_in_schema=False)
    for service in services:
        for router in service.routers:
            app.include_router(router)
    return app


def _health() -> dict[str, bool]:
    with transaction() as connection:
        return {"healthy": bool(connection.scalar(select(true())))}


@_internal.get(METRICS_PATH.removeprefix(_internal.prefix))
def own_metrics() -> dict[str, str]:
    return {"process": f"{socket.gethostname()}:{os.getpid()}", "text": generate_latest().decode()}
