"""Routes for endpoints and their delivery logs."""

from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field
from pydantic_core import from_json
from sqlalchemy import ColumnElement, Connection, delete, func, select, update

from services.alerts import chat, webhooks
from services.alerts.endpoints import Destination, Message, create_endpoints, enqueue
from services.alerts.tables import deliveries, endpoints
from shared.errors import ConflictError, InputError, NotFoundError
from shared.readings.stations import Id
from shared.storage.database import transaction
from shared.storage.keys import Caller
from shared.web.auth import Admin
from shared.web.schemas import Body, Page, PageSize, Serial, page_of

router = APIRouter(prefix="/v1/endpoints", tags=["deliveries"])
_WAITING = deliveries.c.endpoint == endpoints.c.id, deliveries.c.state == "pending"
_TEST = {"headline": "A test message from hazecast", "description": "This endpoint works. There is no alert."}


class EndpointRequest(Destination, Body):
    network: Id | None = None
    forecasts: bool = Field(False, description="A webhook that takes each new forecast, and no alerts.")
    station: Id | None = Field(None, description="Only this station's forecasts.")


class EndpointChange(Body):
    enabled: bool


class Endpoint(BaseModel):
    id: int
    network: str
    station: str | None
    kind: Literal["webhook", "notify"]
    url: str = Field(description="Without its password and query.")
    forecasts: bool
    enabled: bool = Field(description="False once the receiver has answered 410.")
    waiting: int = Field(description="Messages not yet delivered.")
    created_at: datetime


class NewEndpoint(Endpoint):
    secret: str | None = Field(description="Verifies the webhook's signatures. Shown this once.")


class LoggedAttempt(BaseModel):
    time: datetime
    status: int | None
    error: str | None


class Delivery(BaseModel):
    id: int
    message: str = Field(description="The `webhook-id`, which retries and redeliveries keep.")
    type: str
    body: dict[str, Any]
    state: Literal["pending", "delivered", "failed"]
    attempts: int
    log: list[LoggedAttempt] = Field(description="The last 20 attempts.")
    created_at: datetime


def _endpoints(connection: Connection, *conditions: ColumnElement[bool], limit: int = 1) -> list[Endpoint]:
    waiting = select(func.count()).where(*_WAITING).scalar_subquery().label("waiting")
    rows = connection.execute(
        select(endpoints, waiting).where(*conditions).order_by(endpoints.c.id).limit(limit)
    )
    return [
        Endpoint.model_validate(
            dict(row._mapping)
            | {
                "kind": "webhook" if row.secret else "notify",
                "url": (webhooks if row.secret else chat).shown(row.url),
                "forecasts": row.forecasts_after is not None,
            }
        )
        for row in rows
    ]


def _endpoint(connection: Connection, endpoint_id: int, caller: Caller) -> Endpoint:
    if not (found := _endpoints(connection, endpoints.c.id == endpoint_id, caller.sees(endpoints.c.network))):
        raise NotFoundError(f"unknown endpoint {endpoint_id}")
    return found[0]


def _deliveries(
    connection: Connection, endpoint: Endpoint, *conditions: ColumnElement[bool], limit: int = 1
) -> list[Delivery]:
    query = select(deliveries).where(deliveries.c.endpoint == endpoint.id, *conditions)
    rows = connection.execute(query.order_by(deliveries.c.id.desc()).limit(limit)).mappings()
    return [Delivery.model_validate(dict(row) | {"body": from_json(row["body"])}) for row in rows]


def _send(connection: Connection, endpoint: Endpoint, message: Message) -> Delivery:
    if not endpoint.enabled:
        raise ConflictError(f"endpoint {endpoint.id} is switched off")
    enqueue(connection, [endpoint.id], [message])
    return _deliveries(connection, endpoint, deliveries.c.message == message.id)[0]


@router.post("", status_code=201)
def create_endpoint(request: EndpointRequest, caller: Admin) -> NewEndpoint:
    """One that several rules can share, or a subscriber to forecasts."""
    if (request.webhook is None) == (request.notify is None):
        raise InputError("give either `webhook` or `notify`")
    if (request.forecasts and not request.webhook) or (request.station and not request.forecasts):
        raise InputError("`station` needs `forecasts`, and `forecasts` needs a webhook")
    request.check()
    with transaction() as connection:
        network = caller.network_of(connection, request.station, request.network)
        since = func.now() if request.forecasts else None
        (made,) = create_endpoints(
            connection, request, network=network, station=request.station, forecasts_after=since
        )
        return NewEndpoint(**dict(_endpoint(connection, made.id, caller)), secret=made.secret)


@router.get("")
def list_endpoints(
    caller: Admin, network: Id | None = None, cursor: Serial = 0, limit: PageSize = 1000
) -> Page[Endpoint]:
    with transaction() as connection:
        found = _endpoints(
            connection, caller.sees(endpoints.c.network, network), endpoints.c.id > cursor, limit=limit + 1
        )
    return page_of(found, limit, lambda endpoint: endpoint.id)


@router.patch("/{endpoint_id}")
def change_endpoint(endpoint_id: Serial, change: EndpointChange, caller: Admin) -> Endpoint:
    """While it is off, it is sent nothing and no new message waits for it."""
    with transaction() as connection:
        endpoint = _endpoint(connection, endpoint_id, caller)
        changes = {"enabled": change.enabled, "due_at": func.now()}
        if endpoint.forecasts and not endpoint.enabled:
            changes["forecasts_after"] = func.now()
        connection.execute(update(endpoints).where(endpoints.c.id == endpoint_id).values(changes))
        return _endpoint(connection, endpoint_id, caller)


@router.delete("/{endpoint_id}", status_code=204)
def delete_endpoint(endpoint_id: Serial, caller: Admin) -> None:
    """With its log and the messages that wait for it."""
    with transaction() as connection:
        connection.execute(
            delete(endpoints).where(endpoints.c.id == _endpoint(connection, endpoint_id, caller).id)
        )


@router.post("/{endpoint_id}/test", status_code=202)
def send_test_message(endpoint_id: Serial, caller: Admin) -> Delivery:
    with transaction() as connection:
        return _send(
            connection, _endpoint(connection, endpoint_id, caller), Message.of("endpoint.test", _TEST)
        )


@router.get("/{endpoint_id}/deliveries")
def list_deliveries(
    endpoint_id: Serial,
    caller: Admin,
    cursor: Serial | None = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
) -> Page[Delivery]:
    """Newest first."""
    older = [] if cursor is None else [deliveries.c.id < cursor]
    with transaction() as connection:
        found = _deliveries(connection, _endpoint(connection, endpoint_id, caller), *older, limit=limit + 1)
    return page_of(found, limit, lambda delivery: delivery.id)


@router.post("/{endpoint_id}/deliveries/{delivery_id}/redeliver", status_code=202)
def redeliver(endpoint_id: Serial, delivery_id: Serial, caller: Admin) -> Delivery:
    """Queue the same message again. One that is still pending is tried at once."""
    own = deliveries.c.endpoint == endpoint_id, deliveries.c.id == delivery_id
    with transaction() as connection:
        endpoint = _endpoint(connection, endpoint_id, caller)
        if not (row := connection.execute(select(deliveries).where(*own)).first()):
            raise NotFoundError(f"unknown delivery {delivery_id}")
        if row.state != "pending":
            return _send(connection, endpoint, Message(row.message, row.type, row.body))
        connection.execute(update(endpoints).where(endpoints.c.id == endpoint_id).values(due_at=func.now()))
        return _deliveries(connection, endpoint, *own)[0]
