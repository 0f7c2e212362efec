"""Route dependencies that check the bearer key."""

from collections.abc import Hashable
from secrets import compare_digest
from typing import Annotated

from cachetools import LRUCache
from fastapi import APIRouter, Depends, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPBearer

from shared.settings import settings
from shared.storage.database import transaction
from shared.storage.generation import generation
from shared.storage.keys import Caller, Role, caller_with
from shared.web import audit
from shared.web.limits import count_request

_known: LRUCache[Hashable, Caller] = LRUCache(20_000)


def _unauthorised(detail: str) -> HTTPException:
    return HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})


def bearer_of(request: Request) -> str:
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    return key.strip() if scheme.lower() == "bearer" else ""


def _look_up(key: str) -> Caller | None:
    with transaction() as connection:
        return caller_with(connection, key)


class Needs(HTTPBearer):
    """As a security scheme, it is described in the OpenAPI document."""

    def __init__(self, role: Role, *, or_public: bool = False):
        super().__init__(scheme_name="HTTPBearer")
        self.role, self.or_public = role, or_public

    async def __call__(self, request: Request) -> Caller:  # type: ignore[override]
        if not (key := bearer_of(request)):
            if self.or_public and settings().public_networks:
                count_request(None, settings().public_rate_limit)
                return Caller("public", settings().public_networks)
            raise _unauthorised("send an API key in the header Authorization: Bearer KEY")
        entry = key, await generation()
        if not (caller := _known.get(entry)):
            if not (caller := await run_in_threadpool(_look_up, key)):
                raise _unauthorised("the API key is unknown or revoked")
            _known[entry] = caller
        count_request(caller.key, settings().rate_limit)
        if caller.role not in (self.role, "admin"):
            raise HTTPException(
                403, f"this needs a key with the role {self.role}; this key's role is {caller.role}"
            )
        if self.role == "admin" and request.method != "GET":
            await audit.note_action(request, caller)
        return caller


as_ingester = Needs("ingest")
Admin = Annotated[Caller, Depends(Needs("admin"))]
Ingester = Annotated[Caller, Depends(as_ingester)]
Reader = Annotated[Caller, Depends(Needs("read"))]
# For what a public portal shows.
Viewer = Annotated[Caller, Depends(Needs("read", or_public=True))]


async def _from_a_service(request: Request) -> None:
    if not compare_digest(bearer_of(request).encode(), settings().secret("service_token").encode()):
        raise _unauthorised("internal routes need the service token")


def internal_router() -> APIRouter:
    return APIRouter(prefix="/internal", dependencies=[Depends(_from_a_service)], include_in_schema=False)
