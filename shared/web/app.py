"""A FastAPI app from one service or from several."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version

from fastapi import APIRouter, FastAPI, HTTPException
from fastapi.middleware.cors import CORSMiddleware
from sqlalchemy import select, true
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from shared.settings import settings
from shared.storage.database import transaction
from shared.web import problems
from shared.web.caching import Conditional
from shared.web.idempotency import Idempotent

MEGABYTE = 2**20
DEFAULT_BODY_LIMIT = MEGABYTE
OPENAPI_PATH = "/internal/openapi.json"
HEALTH_PATH = "/healthz"


@dataclass(frozen=True)
class Service:
    routers: Sequence[APIRouter]
    body_limits: Mapping[str, int] = field(default_factory=dict)  # bytes, by path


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
    app.add_middleware(_BodyLimit, limits)
    app.add_middleware(Conditional)
    if origins := settings().cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=[origin.rstrip("/") for origin in origins],
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["ETag", "Link", "Location", "Retry-After"],
        )
    app.add_api_route(HEALTH_PATH, _health, include_in_schema=False)
    for service in services:
        for router in service.routers:
            app.include_router(router)
    return app


def _health() -> dict[str, bool]:
    with transaction() as connection:
        return {"healthy": bool(connection.scalar(select(true())))}


@dataclass
class _BodyLimit:
    """Starlette's own limit answers in plain text, not with problem details."""

    app: ASGIApp
    limits: Mapping[str, int]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        limit, received = self.limits.get(scope.get("path", ""), DEFAULT_BODY_LIMIT), 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if max(received, int(Headers(scope=scope).get("content-length", 0))) > limit:
                raise HTTPException(413, f"the body is larger than the limit of {limit // MEGABYTE} MiB")
            return message

        await self.app(scope, receive_within_limit if scope["type"] == "http" else receive, send)
