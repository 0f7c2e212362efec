"""Routes for weather and for the further inputs that a network declares."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field, StringConstraints
from sqlalchemy import Connection, select
from sqlalchemy.dialects.postgresql import insert

from services.ingestion.batches import Receipt, Rows, documented_body, take_batch
from services.ingestion.covariate_writer import store_covariates
from services.ingestion.tables import weather_fetches
from shared.errors import ConflictError, InputError
from shared.readings.cells import named_cells
from shared.readings.covariates import (
    MAX_INPUTS,
    as_covariates,
    columns_of,
    parse_covariates,
    require_free_name,
)
from shared.readings.stations import Id, Name
from shared.readings.table import Parsed
from shared.readings.variables import WEATHER
from shared.settings import settings
from shared.storage.database import lock, transaction
from shared.storage.networks import standard_of, stations_of
from shared.storage.tables import covariates, declared_inputs
from shared.web.auth import Admin, Ingester, Reader
from shared.web.schemas import Body, Page

router = APIRouter(prefix="/v1", tags=["weather and further inputs"])

_TIME = {"type": "string", "format": "date-time"}
_ROW = {
    "type": "object",
    "required": ["time"],
    "properties": {"time": _TIME, "issued": _TIME, "station": {"type": "string"}},
    "additionalProperties": {"type": "number"},
}


class InputDetails(Body):
    kind: Literal["observed", "known-ahead"]
    unit: Name | None = None


class DeclaredInput(InputDetails):
    name: str


class WeatherStatus(BaseModel):
    newest_issue: datetime | None = Field(description="Of the forecast that reaches furthest.")
    reaches: datetime | None
    open_meteo: bool = Field(description="Whether HAZECAST_OPEN_METEO is on.")
    open_meteo_error: str | None = Field(description="Why the last fetch failed.")


def _inputs(connection: Connection, network: str) -> list[DeclaredInput]:
    standard_of(connection, network)
    query = select(*declared_inputs.c["name", "kind", "unit"]).where(declared_inputs.c.network == network)
    return [DeclaredInput(**row) for row in connection.execute(query.order_by("name")).mappings()]


def _ingest(network: str, rows: Rows, *, weather: bool) -> Parsed:
    with transaction() as connection:
        declared = _inputs(connection, network)
        variables: Sequence[str] = WEATHER if weather else [each.name for each in declared]
        if not variables:
            raise InputError(f"network {network!r} has no inputs; declare one with PUT /v1/inputs/{{name}}")
        observed = [each.name for each in declared if each.kind == "observed" and not weather]
        parsed = parse_covariates(
            named_cells(rows.blocks(columns_of(variables).recogniser())), variables, observed
        )
        own = (station.id for station in stations_of(connection, network))
        parsed = parsed.only_stations(own, f"it is not in network {network!r}")
        store_covariates(connection, network, as_covariates(parsed.accepted))
    return parsed


@router.post("/weather", response_model=Receipt, openapi_extra=documented_body(dict(_ROW)))
async def post_weather(request: Request, caller: Ingester, network: Id | None = None) -> Receipt | Response:
    """Store forecasts (with `issued`) or past weather (without), for a `station` or the whole network."""
    return await take_batch(request, partial(_ingest, caller.network(network), weather=True))


@router.get("/weather")
def weather_status(caller: Reader, network: Id | None = None) -> WeatherStatus:
    network = caller.network(network)
    furthest = (
        select(covariates.c.issued, covariates.c.time)
        .where(covariates.c.network == network, covariates.c.variable.in_(WEATHER))
        .where(covariates.c.issued < covariates.c.time)
        .order_by(covariates.c.time.desc(), covariates.c.issued.desc())
    )
    with transaction() as connection:
        standard_of(connection, network)
        issued, reaches = connection.execute(furthest.limit(1)).first() or (None, None)
        error = connection.scalar(select(weather_fetches.c.error).where(weather_fetches.c.network == network))
    return WeatherStatus(
        newest_issue=issued, reaches=reaches, open_meteo=settings().open_meteo, open_meteo_error=error
    )


@router.post("/inputs", response_model=Receipt, openapi_extra=documented_body(dict(_ROW)))
async def post_inputs(request: Request, caller: Ingester, network: Id | None = None) -> Receipt | Response:
    """Store values of declared inputs, in rows like the weather's."""
    return await take_batch(request, partial(_ingest, caller.network(network), weather=False))


@router.get("/inputs")
def list_inputs(caller: Reader, network: Id | None = None) -> Page[DeclaredInput]:
    with transaction() as connection:
        return Page(items=_inputs(connection, caller.network(network)), next=None)


@router.put("/inputs/{name}")
def declare_input(
    name: Annotated[str, StringConstraints(max_length=100)],
    details: InputDetails,
    caller: Admin,
    network: Id | None = None,
) -> DeclaredInput:
    """From the next training on, validation decides whether the model uses it."""
    network = caller.network(network)
    with transaction() as connection:
        lock(connection, f"inputs {network}")
        others = [each.name for each in _inputs(connection, network) if each.name != name]
        require_free_name(name, others)
        if len(others) >= MAX_INPUTS:
            raise ConflictError(f"network {network!r} already has the limit of {MAX_INPUTS} inputs")
        statement = insert(declared_inputs).values(network=network, name=name, **details.model_dump())
        connection.execute(
            statement.on_conflict_do_update(index_elements=["network", "name"], set_=details.model_dump())
        )
    return DeclaredInput(name=name, **details.model_dump())
