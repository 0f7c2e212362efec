"""Routes for sensors that post their own payloads, each with its own token."""

import secrets
from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPBasic, HTTPBasicCredentials
from pydantic import BaseModel, Field
from sqlalchemy import delete, insert, select

from services.ingestion.adoption import adopt
from services.ingestion.tables import devices
from services.ingestion.writer import store
from shared.errors import InputError, NotFoundError
from shared.layouts import reader
from shared.layouts.layout import built_in
from shared.layouts.options import FileOptions
from shared.layouts.summary import FoundStation
from shared.readings.stations import Id
from shared.storage.database import transaction
from shared.storage.keys import Caller, digest
from shared.storage.tables import stations
from shared.tables.documents import read_document
from shared.web.auth import Admin
from shared.web.limits import count_request, require_space
from shared.web.schemas import Body, Page, PageSize, Serial, page_of

Kind = Literal["sensor-community", "purpleair", "airgradient"]
# Each of them reports at least this often, however its clock drifts.
INTERVAL_MINUTES = 5
DEVICE_RATE_LIMIT = 100

router = APIRouter(prefix="/v1", tags=["devices"])
_PAYLOAD = {
    "requestBody": {"required": True, "content": {"application/json": {"schema": {"type": "object"}}}}
}


class DeviceRequest(Body):
    station: Id
    kind: Kind


class Device(BaseModel):
    id: int
    station: str
    kind: Kind
    created_at: datetime


class NewDevice(Device):
    token: str = Field(description="Shown this once; only its digest is stored.")
    path: str = Field(description="Where the device posts.")


class Pushed(BaseModel):
    accepted: Literal[True] = True


@router.post("/devices", status_code=201)
def add_device(request: DeviceRequest, caller: Admin) -> NewDevice:
    """A station without readings takes the device's interval and correction."""
    token = f"hd_{secrets.token_urlsafe(24)}"
    with transaction() as connection:
        station = caller.station(connection, request.station)
        needed = built_in()[_layout(request.kind, station.correction)].correction
        adopt(
            connection,
            caller,
            [FoundStation(id=station.id, interval_minutes=INTERVAL_MINUTES, correction=needed)],
            None,
        )
        row = connection.execute(
            insert(devices).values(**request.model_dump(), digest=digest(token)).returning(devices)
        )
        return NewDevice(**row.mappings().one(), token=token, path=f"/v1/push/{token}")


@router.get("/devices")
def list_devices(caller: Admin, cursor: Serial = 0, limit: PageSize = 1000) -> Page[Device]:
    query = select(devices).join(stations).where(caller.sees(stations.c.network), devices.c.id > cursor)
    with transaction() as connection:
        rows = connection.execute(query.order_by(devices.c.id).limit(limit + 1))
        return page_of([Device(**row) for row in rows.mappings()], limit, lambda device: device.id)


@router.delete("/devices/{device}", status_code=204)
def remove_device(device: Serial, caller: Admin) -> None:
    """Its token stops working, and its readings stay."""
    own = devices.c.id == device, devices.c.station == stations.c.id, caller.sees(stations.c.network)
    with transaction() as connection:
        if not connection.execute(delete(devices).where(*own)).rowcount:
            raise NotFoundError(f"unknown device {device}")


@router.post("/push", response_model=Pushed, openapi_extra=_PAYLOAD)
async def push_with_password(
    request: Request, basic: Annotated[HTTPBasicCredentials, Depends(HTTPBasic())]
) -> Pushed:
    """The token is the password of Basic authentication, with any user name."""
    return await push(basic.password, request)


# AirGradient adds /sensors/airgradient:SERIAL/measures to the address that it is given.
@router.post("/push/{token}/sensors/{serial}/measures", include_in_schema=False)
@router.post("/push/{token}", openapi_extra=_PAYLOAD)
async def push(token: str, request: Request) -> Pushed:
    count_request(token, DEVICE_RATE_LIMIT)
    require_space()
    await run_in_threadpool(_receive, token, await request.body())
    return Pushed()


def _layout(kind: str, correction: str | None) -> str:
    return f"{kind}-device-cf1" if (kind, correction) == ("purpleair", "epa-cf1") else f"{kind}-device"


def _receive(token: str, payload: bytes) -> None:
    query = select(devices.c.kind, *stations.c["id", "network", "correction"]).join_from(devices, stations)
    with transaction() as connection:
        if not (device := connection.execute(query.where(devices.c.digest == digest(token))).first()):
            raise HTTPException(401, "the device's token is unknown or removed")
        own = reader.Reader(FileOptions(layout=_layout(device.kind, device.correction), station=device.id))
        parsed = own.read_all([read_document(payload, own.recogniser())])
        if parsed.accepted.is_empty():
            raise InputError(
                str(parsed.rejected[0]) if parsed.rejected else "the payload has no value that is stored"
            )
        store(connection, Caller("ingest", (device.network,)), parsed)
