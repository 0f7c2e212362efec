"""Limits on a body's size, on the rate of requests, on heavy work and on the disk."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Hashable, Mapping
from dataclasses import dataclass
from time import monotonic
from typing import Annotated

from fastapi import Depends, HTTPException
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from shared.storage.disk import is_nearly_full

MEGABYTE = 2**20
DEFAULT_BODY_LIMIT = MEGABYTE
RETRY_SOON = {"Retry-After": "1"}
DISK_FULL = "the server's disk is nearly full, so nothing was stored; its operator must free some space"


@dataclass
class BodyLimit:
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


class _Rates:
    def __init__(self) -> None:
        self._second, self._counts = 0, Counter[Hashable]()

    def __call__(self, sender: Hashable, limit: int) -> None:
        if (second := int(monotonic())) != self._second:
            self._second, self._counts = second, Counter()
        self._counts[sender] += 1
        if self._counts[sender] > limit:
            raise HTTPException(429, f"more than the limit of {limit:,} requests in a second", RETRY_SOON)


count_request = _Rates()


class Turns:
    """For routes that need much memory or time: a few run, some wait, and the rest are refused."""

    def __init__(self, running: int, waiting: int):
        self._running, self._room = asyncio.Semaphore(running), running + waiting

    async def __call__(self) -> AsyncIterator[None]:
        if not self._room:
            raise HTTPException(429, "too many such requests are in progress", RETRY_SOON)
        self._room -= 1
        try:
            async with self._running:
                yield
        finally:
            self._room += 1


# After the caller among a route's parameters, so that only a known key takes a place.
Turn = Annotated[None, Depends(Turns(running=2, waiting=64), scope="function")]


def require_space() -> None:
    """PostgreSQL stops when its log cannot grow. Refusing earlier keeps forecasts and warnings going."""
    if is_nearly_full():
        raise HTTPException(507, DISK_FULL)
