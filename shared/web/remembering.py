"""Replies that hold until the next forecast is issued, kept as they were sent."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from time import time
from typing import Any, NamedTuple

from cachetools import LRUCache
from sqlalchemy.exc import SQLAlchemyError
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from shared.settings import settings
from shared.storage.generation import generation
from shared.web.caching import etag_of

MEMORY_BYTES = 128 * 2**20
# Every clock's hours begin on a quarter of a UTC hour, so only then can a forecast turn stale.
QUARTER_SECONDS = 900


class _Reply(NamedTuple):
    route: Any
    headers: tuple[tuple[bytes, bytes], ...]
    body: bytes


@dataclass
class Remembering:
    """A reply is kept for the key that it was given to, and forgotten when any key is revoked."""

    app: ASGIApp
    prefixes: tuple[str, ...]
    _replies: LRUCache[Hashable, _Reply] = field(
        default_factory=lambda: LRUCache(MEMORY_BYTES, lambda reply: len(reply.body) + 2**13)
    )
    _age: Hashable = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        age = None
        if scope.get("method") == "GET" and scope["path"].startswith(self.prefixes):
            # Without the database, the route gives the error.
            with suppress(SQLAlchemyError):
                age = await generation(), (time() - 3600 * settings().stale_after_hours) // QUARTER_SECONDS
        if not age:
            return await self.app(scope, receive, send)
        if age != self._age:
            self._age = age
            self._replies.clear()
        asked, start = Headers(scope=scope), dict[str, Any]()
        entry = age, scope["path"], scope["query_string"], asked.get("authorization"), asked.get("accept")

        async def send_and_keep(message: Message) -> None:
            if message["type"] == "http.response.start":
                start.update(message, headers=tuple(message["headers"]))
            elif (
                start.pop("status", None) == HTTPStatus.OK
                and not message.get("more_body")
                and len(message["body"]) < MEMORY_BYTES // 4
            ):
                tagged = (*start["headers"], (b"etag", etag_of(message["body"]).encode()))
                self._replies[entry] = _Reply(scope.get("route"), tagged, message["body"])
            await send(message)

        if not (reply := self._replies.get(entry)):
            return await self.app(scope, receive, send_and_keep)
        scope["route"] = reply.route
        await send({"type": "http.response.start", "status": HTTPStatus.OK, "headers": list(reply.headers)})
        return await send({"type": "http.response.body", "body": reply.body})
