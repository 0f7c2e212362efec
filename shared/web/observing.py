"""Each request's id, metrics, log line and entry in the audit trail."""

import logging
import re
from dataclasses import dataclass
from http import HTTPStatus
from secrets import token_hex
from time import perf_counter

from fastapi.concurrency import run_in_threadpool
from prometheus_client import Histogram
from sqlalchemy.exc import SQLAlchemyError
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from shared.logs import REQUEST_ID_HEADER, request_id
from shared.web import audit

SLOW_SECONDS = 1
_USABLE_ID = re.compile(r"[\w.-]{1,64}", re.ASCII)
_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
_SECONDS = Histogram(
    "hazecast_http_request_seconds",
    "Time to the start of a reply.",
    ["method", "route", "status"],
    buckets=(0.005, 0.05, 0.5, 5, 60),
)

log = logging.getLogger(__name__)


@dataclass
class Observed:
    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        given, started = Headers(scope=scope).get(REQUEST_ID_HEADER, ""), perf_counter()
        request_id.set(own := given if _USABLE_ID.fullmatch(given) else token_hex(8))

        async def send_observed(message: Message) -> None:
            if message["type"] == "http.response.start":
                await _observe(scope, message["status"], perf_counter() - started)
                message = {**message, "headers": [*message["headers"], (b"x-request-id", own.encode())]}
            await send(message)

        try:
            return await self.app(scope, receive, send_observed)
        except Exception:
            await _observe(scope, 500, perf_counter() - started)
            raise


async def _observe(scope: Scope, status: int, seconds: float) -> None:
    # The route's pattern, as a path may hold a device's token.
    route, method = getattr(scope.get("route"), "path", "unknown"), scope["method"]
    _SECONDS.labels(method if method in _METHODS else "other", route, int(status)).observe(seconds)
    if audit.ACTION in scope:
        try:
            await run_in_threadpool(audit.record, scope, status)
        except SQLAlchemyError:
            log.exception("the audit trail lacks this request")
    between_services = method == "POST" and route.startswith("/internal/")
    if (
        audit.ACTION in scope
        or between_services
        or seconds > SLOW_SECONDS
        or status >= HTTPStatus.INTERNAL_SERVER_ERROR
    ):
        log.info(
            "request",
            extra={"method": method, "route": route, "status": status, "seconds": round(seconds, 3)},
        )
