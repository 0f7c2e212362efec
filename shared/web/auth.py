"""Route dependencies that check the bearer key."""

from collections.abc import Callable
from secrets import compare_digest
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from shared.settings import settings
from shared.storage.database import transaction
from shared.storage.keys import Caller, Role, caller_with

_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def _unauthorised(detail: str) -> HTTPException:
    return HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})


def _with_role(role: Role) -> Callable[[_Bearer], Caller]:
    def check(bearer: _Bearer) -> Caller:
        if bearer is None:
            raise _unauthorised("send an API key in the header Authorization: Bearer KEY")
        with transaction() as connection:
            caller = caller_with(connection, bearer.credentials)
        if caller is None:
            raise _unauthorised("the API key is unknown or revoked")
        if caller.role not in (role, "admin"):
            raise HTTPException(
                403, f"this needs a key with the role {role}; this key's role is {caller.role}"
            )
        return caller

    return check


Admin = Annotated[Caller, Depends(_with_role("admin"))]
Ingester = Annotated[Caller, Depends(_with_role("ingest"))]
Reader = Annotated[Caller, Depends(_with_role("read"))]


def _reader_or_public(bearer: _Bearer) -> Caller:
    if bearer is None and settings().public_networks:
        return Caller("public", settings().public_networks)
    return _with_role("read")(bearer)


# For what a public portal shows.
Viewer = Annotated[Caller, Depends(_reader_or_public)]


def _from_a_service(bearer: _Bearer) -> None:
    if bearer is None or not compare_digest(
        bearer.credentials.encode(), settings().secret("service_token").encode()
    ):
        raise _unauthorised("internal routes need the service token")


def internal_router() -> APIRouter:
    return APIRouter(prefix="/internal", dependencies=[Depends(_from_a_service)], include_in_schema=False)
