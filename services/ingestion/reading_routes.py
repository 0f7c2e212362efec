"""Routes for readings."""

from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

import polars as pl
from fastapi import APIRouter, Header, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field, create_model

from services.ingestion.writer import store
from shared.readings.cells import csv_cells, json_cells
from shared.readings.stations import Station
from shared.readings.table import READINGS, Rejection, parse_readings, to_csv
from shared.readings.variables import QUANTITIES
from shared.storage.database import transaction
from shared.storage.keys import Caller
from shared.storage.readings import load_hourly, span_of_rows
from shared.web.auth import Ingester, Reader
from shared.web.problems import problem
from shared.web.schemas import HourQuery, Page, hour_page

MAX_ROWS = 600_000
HOURS_PER_CSV_CHUNK = 20_000

router = APIRouter(prefix="/v1/readings", tags=["readings"])

if TYPE_CHECKING:
    Reading = BaseModel
else:
    _values: dict[str, Any] = {
        name: (float | None, Field(None, description=q.unit)) for name, q in QUANTITIES.items()
    }
    Reading = create_model(
        "Reading", station=str, time=(datetime, Field(description="The interval's start.")), **_values
    )

_CSV = {"text/csv": {"schema": {"type": "string"}}}
_ROWS = {"application/json": {"schema": {"type": "array", "items": {"$ref": "#/components/schemas/Reading"}}}}


class Receipt(BaseModel):
    accepted: int
    rejected: list[Rejection]


class ReadingQuery(HourQuery):
    include_flagged: bool = Field(False, description="Keep physically impossible values.")
    include_future: bool = Field(False, description="Keep rows stamped later than they arrived.")


@router.post(
    "", response_model=Receipt, openapi_extra={"requestBody": {"required": True, "content": _ROWS | _CSV}}
)
async def post_readings(request: Request, caller: Ingester) -> Receipt | Response:
    """Store one reading or many. On posting again, a new value replaces the old and a gap erases nothing."""
    media_type = request.headers.get("content-type", "application/json").partition(";")[0].strip().lower()
    if media_type not in ("application/json", "text/csv"):
        raise HTTPException(415, "set the header Content-Type to application/json or text/csv")
    receipt = await run_in_threadpool(_ingest, caller, await request.body(), is_csv=media_type == "text/csv")
    if not receipt.accepted:
        return problem(422, f"no row could be accepted; {receipt.rejected[0]}", **receipt.model_dump())
    return receipt


def _ingest(caller: Caller, body: bytes, *, is_csv: bool) -> Receipt:
    parsed = parse_readings((csv_cells if is_csv else json_cells)(body, READINGS, MAX_ROWS))
    with transaction() as connection:
        parsed = store(connection, caller, parsed)
    return Receipt(accepted=parsed.table["fault"].null_count(), rejected=parsed.rejected)


@router.get("", response_model=Page[Reading], responses={200: {"content": _CSV}})
def list_readings(
    query: Annotated[ReadingQuery, Query()], caller: Reader, accept: Annotated[str, Header()] = ""
) -> Response:
    """A station's hourly readings. With `Accept: text/csv`, all of them in one stream."""
    with transaction() as connection:
        station = caller.station(connection, query.station)
    if "text/csv" in accept:
        return StreamingResponse(_csv_chunks(station, query), media_type="text/csv")
    hours, continues_at = _next_hours(station, query, query.first, query.limit)
    return hour_page(hours.to_dicts(), query.limit, continues_at)


def _next_hours(
    station: Station, query: ReadingQuery, start: datetime, count: int
) -> tuple[pl.DataFrame, datetime | None]:
    with transaction() as connection:
        stop, more = span_of_rows(connection, station, start, query.end, count)
        hours = load_hourly(
            connection, [station], start, stop, flagged=query.include_flagged, future=query.include_future
        )
    return hours, stop if more else None


def _csv_chunks(station: Station, query: ReadingQuery) -> Iterator[str]:
    start: datetime | None = query.first
    while start:
        header = start == query.first
        hours, start = _next_hours(station, query, start, HOURS_PER_CSV_CHUNK)
        yield to_csv(hours, header=header)
