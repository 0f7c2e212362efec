"""What the gateway learns by asking every other service."""

import asyncio
from functools import cache
from typing import Any

import httpx

from shared.errors import UnavailableError
from shared.settings import SERVICES, settings
from shared.web.app import HEALTH_PATH, METRICS_PATH, OPENAPI_PATH, own_metrics
from shared.web.idempotency import HEADER, MAX_LENGTH
from shared.web.internal import service_headers

_IDEMPOTENCY = {
    "name": HEADER,
    "in": "header",
    "description": "Any unique text. Sent again within 24 hours, it returns the first reply and makes "
    "nothing.",
    "schema": {"type": "string", "minLength": 1, "maxLength": MAX_LENGTH},
}


@cache
def _client() -> httpx.AsyncClient:
    return httpx.AsyncClient(headers=service_headers(), timeout=5, trust_env=False)


async def _ask_each(path: str) -> dict[str, Any]:
    """None for a service that does not answer."""
    urls = {name: settings().url_of(name) for name in SERVICES if name != "gateway"}
    # Services that are mounted together share a URL.
    distinct = list(dict.fromkeys(urls.values()))
    replies = await asyncio.gather(*(_client().get(url + path) for url in distinct), return_exceptions=True)
    answers = {
        url: reply.json()
        for url, reply in zip(distinct, replies, strict=True)
        if isinstance(reply, httpx.Response) and reply.is_success
    }
    return {name: answers.get(url) for name, url in urls.items()}


async def _ask_all(path: str) -> list[Any]:
    answers = await _ask_each(path)
    if silent := [name for name, answer in answers.items() if answer is None]:
        raise UnavailableError(f"not ready: {', '.join(silent)}")
    return list(answers.values())


async def process_metrics() -> dict[str, Any]:
    return await _ask_each(METRICS_PATH) | {"gateway": own_metrics()}


async def require_ready() -> None:
    await _ask_all(HEALTH_PATH)


async def merged_openapi(own: dict[str, Any]) -> dict[str, Any]:
    documents = [*await _ask_all(OPENAPI_PATH), own]
    schemas = {
        name: schema for document in documents for name, schema in document["components"]["schemas"].items()
    }
    paths = {path: item for document in documents for path, item in document["paths"].items()}
    for operation in (item["post"] for item in paths.values() if "post" in item):
        if {"201", "202"} & operation["responses"].keys() and _IDEMPOTENCY not in operation.get(
            "parameters", []
        ):
            operation.setdefault("parameters", []).append(_IDEMPOTENCY)
    return own | {"paths": paths, "components": own["components"] | {"schemas": schemas}}
