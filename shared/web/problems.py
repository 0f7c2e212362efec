"""Every error as RFC 9457 problem details."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

import psycopg
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ConfigDict
from sqlalchemy import exc
from starlette.exceptions import HTTPException

from shared.errors import (
    ConflictError,
    HazecastError,
    InputError,
    LimitError,
    NotFoundError,
    UnavailableError,
)
from shared.web.limits import DISK_FULL

MEDIA_TYPE = "application/problem+json"
MAX_ERRORS = 20
_STATUSES = {LimitError: 413, InputError: 422, NotFoundError: 404, ConflictError: 409, UnavailableError: 503}


class Problem(BaseModel):
    model_config = ConfigDict(extra="allow")

    type: str = "about:blank"
    title: str
    status: int
    detail: str


DOCUMENTED: dict[int | str, dict[str, Any]] = {
    "4XX": {
        "description": "Problem details",
        "content": {MEDIA_TYPE: {"schema": Problem.model_json_schema()}},
    }
}


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None, **extra: Any) -> Response:
    # A detail may quote the user's text, and JSON can carry half a surrogate pair.
    detail = detail.encode(errors="replace").decode()
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail, **extra)
    return Response(body.model_dump_json(), status, headers, MEDIA_TYPE)


def render_errors(app: FastAPI) -> None:
    @app.exception_handler(HazecastError)
    def known(request: Request, error: HazecastError) -> Response:
        return problem(
            next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 500), str(error)
        )

    @app.exception_handler(HTTPException)
    def refused(request: Request, error: HTTPException) -> Response:
        return problem(error.status_code, error.detail, error.headers)

    @app.exception_handler(RequestValidationError)
    def invalid(request: Request, error: RequestValidationError) -> Response:
        errors = [_field_error(item) for item in error.errors()[:MAX_ERRORS]]
        return problem(422, "; ".join(f"{item['field']}: {item['reason']}" for item in errors), errors=errors)

    @app.exception_handler(exc.OperationalError)
    @app.exception_handler(exc.TimeoutError)
    @app.exception_handler(psycopg.OperationalError)
    def no_database(request: Request, error: Exception) -> Response:
        if isinstance(getattr(error, "orig", error), psycopg.errors.DiskFull):
            return problem(507, DISK_FULL)
        return problem(
            503, "the database could not complete the request; send it again", {"Retry-After": "5"}
        )

    @app.exception_handler(Exception)
    def unexpected(request: Request, error: Exception) -> Response:
        return problem(500, "an unexpected error; the service's log has the cause")


def _field_error(error: Mapping[str, Any]) -> dict[str, str]:
    if error["type"] == "json_invalid":
        return {
            "field": "body",
            "reason": f"not JSON: {error['ctx']['error']} at character {error['loc'][1]}",
        }
    if isinstance(error.get("input"), bytes):
        return {"field": "body", "reason": "send JSON, with the header Content-Type: application/json"}
    field = ".".join(map(str, error["loc"][1:] or error["loc"]))
    return {"field": ascii(field)[1:-1][:100], "reason": error["msg"].removeprefix("Value error, ")}
