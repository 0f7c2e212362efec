"""Requests, errors and pages."""

import os
import time
from collections.abc import Iterator
from datetime import datetime
from http import HTTPStatus
from typing import Any, Self

import httpx

RATE_LIMIT_RETRIES = 5


class ApiError(Exception):
    """The server's own words, or why it did not answer."""

    def __init__(self, detail: str, status: int | None = None):
        super().__init__(detail)
        self.status = status


class Transport:
    def __init__(self, url: str | None = None, key: str | None = None, *, trust_env: bool = True):
        """By default HAZECAST_URL and HAZECAST_KEY. A public network can be read without a key."""
        url = url or os.environ.get("HAZECAST_URL") or "http://127.0.0.1:8000"
        key = (key or os.environ.get("HAZECAST_KEY", "")).strip()
        if not (key.isascii() and key.isprintable()):
            raise ApiError("the API key holds characters that no key has")
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self.http = httpx.Client(base_url=url, headers=headers, timeout=300, trust_env=trust_env)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.http.close()

    def send(self, method: str, path: str, **options: Any) -> httpx.Response:
        """Takes httpx's options. A parameter that is None is left out."""
        query = {
            name: value.isoformat() if isinstance(value, datetime) else value
            for name, value in options.pop("params", {}).items()
            if value is not None
        }
        for _ in range(RATE_LIMIT_RETRIES):
            try:
                reply = self.http.request(method, path, params=query, **options)
            except httpx.TransportError as error:
                raise ApiError(f"no answer from {self.http.base_url} (HAZECAST_URL): {error}") from error
            if reply.status_code != HTTPStatus.TOO_MANY_REQUESTS:
                break
            time.sleep(1)
        media_type = reply.headers.get("content-type", "")
        if media_type == "application/problem+json":
            # A batch with no sound row is an error that still lists its rows.
            if "rejected" not in (problem := reply.json()):
                raise ApiError(problem["detail"], reply.status_code)
        elif not reply.is_success or media_type.startswith("text/html"):
            raise ApiError(
                f"{reply.url} answered {reply.status_code} {reply.reason_phrase}", reply.status_code
            )
        return reply

    def call(self, method: str, path: str, **options: Any) -> Any:
        """Any route's JSON."""
        reply = self.send(method, path, **options)
        return reply.json() if reply.content else None

    def items(self, path: str, **query: object) -> Iterator[Any]:
        """Any list, through all of its pages."""
        while True:
            page = self.call("GET", path, params=query)
            yield from page["items"]
            if not page["next"]:
                return
            query["cursor"] = page["next"]
