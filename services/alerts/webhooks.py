"""Standard Webhooks: one signed attempt."""

import asyncio
import secrets
import ssl
from base64 import b64encode
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import cache
from typing import NamedTuple

import httpx
from standardwebhooks import Webhook

from shared.errors import InputError

TIMEOUT_SECONDS = 15


class Attempt(NamedTuple):
    error: str | None
    status: int | None = None
    retry_after: timedelta = timedelta()


def new_secret() -> str:
    return "whsec_" + b64encode(secrets.token_bytes(32)).decode()


def host_of(url: str) -> str:
    try:
        parsed = httpx.URL(url)
        # The encoding refuses an empty or overlong label.
        host = parsed.raw_host.decode().encode("idna").decode()
    except (httpx.InvalidURL, UnicodeError) as error:
        raise InputError(f"not a URL: {error}") from None
    if (
        parsed.scheme not in ("http", "https")
        or not host
        or "%" in host
        or not 0 < (parsed.port or 1) < 2**16
    ):
        raise InputError("give an http:// or https:// URL with a valid host and port")
    return host


def shown(url: str) -> str:
    return str(httpx.URL(url).copy_with(userinfo=b"", query=None))


def send(url: str, secret: str, message: str, body: str) -> Attempt:
    now = datetime.now(UTC)
    headers = {
        "Content-Type": "application/json",
        "User-Agent": "hazecast",
        "webhook-id": message,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(secret).sign(message, now, body),
    }
    try:
        # Only asyncio can end a reply that trickles in, and only its own loop raises audit events.
        with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
            reply = runner.run(_post(url, headers, body))
    except TimeoutError:
        return Attempt(f"no answer within {TIMEOUT_SECONDS} seconds")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        return Attempt(f"{type(error).__name__}: {error}"[:300])
    if reply.is_success:
        return Attempt(None, reply.status_code)
    cause = f"answered {reply.status_code}" + "; redirects are not followed" * reply.is_redirect
    return Attempt(cause, reply.status_code, _wait_asked(reply.headers.get("retry-after", ""), now))


@cache
def _tls() -> ssl.SSLContext:
    return httpx.create_ssl_context()


async def _post(url: str, headers: dict[str, str], body: str) -> httpx.Response:
    """The reply's body is never read. No proxy is used, as it would hide the address."""
    async with (
        asyncio.timeout(TIMEOUT_SECONDS),
        httpx.AsyncClient(verify=_tls(), timeout=None, trust_env=False) as client,
        client.stream("POST", url, headers=headers, content=body) as reply,
    ):
        return reply


def _wait_asked(header: str, now: datetime) -> timedelta:
    with suppress(ValueError, TypeError, OverflowError):
        return timedelta(seconds=int(header)) if header.isdigit() else parsedate_to_datetime(header) - now
    return timedelta()
