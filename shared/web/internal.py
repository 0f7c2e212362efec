"""Calls from one service to another."""

from functools import cache
from http import HTTPStatus

import httpx
from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_exponential

from shared.errors import InputError, UnavailableError
from shared.logs import REQUEST_ID_HEADER, request_id
from shared.settings import ServiceName, settings


def service_headers() -> dict[str, str]:
    return {"Authorization": f"Bearer {settings().secret('service_token')}"}


@cache
def _client() -> httpx.Client:
    # The operator's outbound proxy is not the way to a neighbouring service.
    return httpx.Client(headers=service_headers(), timeout=httpx.Timeout(600, connect=5), trust_env=False)


@retry(
    retry=retry_if_exception_type(UnavailableError),
    stop=stop_after_attempt(6),
    wait=wait_exponential(0.5),
    reraise=True,
)
def post(service: ServiceName, path: str, body: bytes, media_type: str) -> bytes:
    """Internal routes change nothing, so a retry is safe."""
    url = f"{settings().url_of(service)}/internal{path}"
    try:
        reply = _client().post(
            url, content=body, headers={"Content-Type": media_type, REQUEST_ID_HEADER: request_id.get() or ""}
        )
    except httpx.TransportError as error:
        raise UnavailableError(f"the {service} service did not answer: {error}") from error
    if reply.status_code in (HTTPStatus.UNPROCESSABLE_ENTITY, HTTPStatus.REQUEST_ENTITY_TOO_LARGE):
        raise InputError(reply.json()["detail"])
    if not reply.is_success:
        raise UnavailableError(f"the {service} service answered {reply.status_code}: {reply.text[:200]}")
    return reply.content
