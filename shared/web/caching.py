"""ETags and cache headers for every GET."""

from dataclasses import dataclass
from hashlib import blake2b
from http import HTTPStatus

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# A forecast is issued again when late readings arrive, so a reply is checked before each reuse.
WITH_KEY, WITHOUT_KEY = "private, no-cache", "public, max-age=60"


def etag_of(body: bytes) -> str:
    return f'"{blake2b(body, digest_size=12).hexdigest()}"'


@dataclass
class Conditional:
    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "GET":
            return await self.app(scope, receive, send)
        asked, start = Headers(scope=scope), None

        async def send_tagged(message: Message) -> None:
            nonlocal start
            if message["type"] == "http.response.start" and message["status"] == HTTPStatus.OK:
                headers = MutableHeaders(scope=message)
                shared = "authorization" not in asked and scope["path"].startswith("/v1/")
                headers.setdefault("cache-control", WITHOUT_KEY if shared else WITH_KEY)
                headers.add_vary_header("Accept, Authorization")
                # A stream or a file comes in pieces.
                if "content-length" in headers and "accept-ranges" not in headers:
                    start = message
                    return
            if start:
                headers = MutableHeaders(scope=start)
                tag = headers["etag"] = headers.get("etag") or etag_of(message["body"])
                if tag in (known := asked.get("if-none-match", "")) or known == "*":
                    start["status"], message["body"] = HTTPStatus.NOT_MODIFIED, b""
                    del headers["content-length"]
                await send(start)
                start = None
            await send(message)

        return await self.app(scope, receive, send_tagged)
