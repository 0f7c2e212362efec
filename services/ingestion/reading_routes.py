"""Routes for readings."""

from collections.abc import Callable, Coroutine, Iterator
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, get_args

import polars as pl
from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.responses import StreamingResponse
from fastapi.routing import APIRoute
from pydantic import BaseModel, Field, create_model

from services.ingestion import single_posts
from services.ingestion.adoption import reference_celsius
from services.ingestion.batches import CSV_CONTENT, Receipt, Rows, documented_body, take_batch
from services.ingestion.writer import store
from shared.layouts import reader
from shared.layouts.options import RowOptions
from shared.readings.quality import Flag
from shared.readings.stations import Station
from shared.readings.table import Parsed, to_csv
from shared.readings.variables import QUANTITIES
from shared.storage.database import transaction
from shared.storage.readings import load_hourly, span_of_rows
from shared.web.auth import Ingester, Reader, as_ingester
from shared.web.limits import require_space
from shared.web.schemas import HourQuery, Page, hour_page, json_response

HOURS_PER_CSV_CHUNK = 20_000

router = APIRouter(prefix="/v1/readings", tags=["readings"])

if TYPE_CHECKING:
    Reading = BaseModel
else:
    _values: dict[str, Any] = {
        name: (float | None, Field(None, description=q.unit)) for name, q in QUANTITIES.items()
    }
    Reading = create_model(
        "Reading",
        __config__={
            "json_schema_extra": {
                "examples": [{"station": "park", "time": "2026-07-10T14:00:00+08:00", "pm25": 31}]
            }
        },
        station=str,
        time=(datetime, Field(description="The interval's start.")),
        **_values,
    )


class ReadingQuery(HourQuery):
    include_flagged: bool = Field(False, description="Keep values that quality control has flagged.")
    include_future: bool = Field(False, description="Keep rows stamped later than they arrived.")
    raw: bool = Field(False, description="Apply no correction or calibration.")

    @property
    def keeping(self) -> list[Flag]:
        return [
            flag
            for flag in get_args(Flag)
            if (self.include_future if flag == "future" else self.include_flagged)
        ]


async def post_readings(
    request: Request, options: Annotated[RowOptions, Query()], caller: Ingester
) -> Receipt | Response:
    """Store one reading or many. On posting again, a new value replaces the old and a gap erases nothing."""

    def ingest(rows: Rows) -> Parsed:
        first = reader.Reader(options)
        parsed = first.read_all(rows.blocks(first.recogniser()))
        with transaction() as connection:
            if first.converter.depends_on_temperature:
                again = reader.Reader(
                    options, reference_celsius(connection, caller, parsed.accepted["station"].unique())
                )
                parsed = again.read_all(rows.blocks(again.recogniser()))
            return store(connection, caller, parsed)

    return await take_batch(request, ingest)


class _PlainFirst(APIRoute):
    """A sensor's plain row skips the general reader, and FastAPI's handling of its options."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        general = super().get_route_handler()

        async def handle(request: Request) -> Response:
            headers = request.headers
            is_small = (
                int(headers.get("content-length", single_posts.MAX_BYTES + 1)) <= single_posts.MAX_BYTES
            )
            if (
                is_small
                and headers.get("content-type", "").startswith("application/json")
                and not request.scope["query_string"]
            ):
                caller = await as_ingester(request)
                require_space()
                if (rows := single_posts.plain_rows(await request.body())) and await single_posts.commit(
                    caller, rows
                ):
                    return json_response({"accepted": len(rows), "rejected": []})
            return await general(request)

        return handle


router.add_api_route(
    "",
    post_readings,
    methods=["POST"],
    response_model=Receipt,
    openapi_extra=documented_body({"$ref": "#/components/schemas/Reading"}),
    route_class_override=_PlainFirst,
)


@router.get("", response_model=Page[Reading], responses={200: {"content": CSV_CONTENT}})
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
        hours = load_hourly(connection, [station], start, stop, keeping=query.keeping, raw=query.raw)
    return hours, stop if more else None


def _csv_chunks(station: Station, query: ReadingQuery) -> Iterator[str]:
    start: datetime | None = query.first
    while start:
        header = start == query.first
        hours, start = _next_hours(station, query, start, HOURS_PER_CSV_CHUNK)
        yield to_csv(hours, header=header)
