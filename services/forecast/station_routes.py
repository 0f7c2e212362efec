"""Routes for one station's forecasts."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from services.forecast.daily import days_of
from shared.web.forecast_schemas import DailyForecast, Forecast
from shared.storage.forecasts import Stored, forecasts_of, load
from shared.storage.tables import forecasts
from shared.aqi.ids import StandardId
from shared.errors import NotFoundError
from shared.modelling.recipes import HORIZON
from shared.readings.stations import Id, Station
from shared.storage.database import transaction
from shared.storage.keys import Caller
from shared.web.auth import Reader
from shared.web.schemas import Body, Instant, Page, Period, Serial, json_response

router = APIRouter(prefix="/v1/forecasts", tags=["forecasts"])


class Choice(Body):
    standard: StandardId | None = Field(None, description="Default: the network's.")
    version: Serial | None = Field(None, description="A model version. Default: the live one.")


class ForecastQuery(Choice):
    origin: Instant | None = Field(None, description="Default: the newest.")


class DayQuery(ForecastQuery):
    pm25_limit: float | None = Field(
        None, gt=0, description="µg/m³. Default: the standard's highest acceptable."
    )
    o3_limit: float | None = Field(
        None, gt=0, description="µg/m³. Default: the standard's highest acceptable."
    )


class HistoryQuery(Choice, Period):
    lead: int | None = Field(None, ge=1, le=HORIZON, description="Only this hour of each forecast.")
    cursor: Instant | None = None
    limit: int = Field(100, ge=1, le=1000)


def _one(station_id: str, query: ForecastQuery, caller: Caller) -> tuple[Station, Stored]:
    with transaction() as connection:
        station = caller.station(connection, station_id)
        own = forecasts_of(station.network, query.version).where(forecasts.c.station == station.id)
        if query.origin:
            own = own.where(forecasts.c.origin == query.origin)
        found = load(connection, own.order_by(forecasts.c.origin.desc()).limit(1), query.standard)
    if found:
        return station, found[0]
    asked = f" from {query.origin.isoformat()}" if query.origin else ""
    asked += "" if query.version is None else f" by model version {query.version}"
    raise NotFoundError(
        f"station {station.id!r} has no forecast{asked or ' yet; one follows its first finished hour'}"
    )


@router.get("/{station}", response_model=Forecast)
def get_forecast(station: Id, query: Annotated[ForecastQuery, Query()], caller: Reader) -> Response:
    """The newest stored forecast, or the one from an earlier origin."""
    return json_response(_one(station, query, caller)[1].reply())


@router.get("/{station}/days", response_model=DailyForecast)
def get_days(station: Id, query: Annotated[DayQuery, Query()], caller: Reader) -> Response:
    """Each local day's index, with the probability of each category and of exceeding a limit."""
    place, stored = _one(station, query, caller)
    days = days_of(stored, place.timezone, query.pm25_limit, query.o3_limit)
    return json_response(stored.heading() | {"timezone": place.timezone, "days": days})


@router.get("/{station}/history", response_model=Page[Forecast])
def list_past_forecasts(station: Id, query: Annotated[HistoryQuery, Query()], caller: Reader) -> Response:
    """The forecasts whose origins lie in the period, oldest first."""
    with transaction() as connection:
        own = forecasts_of(caller.station(connection, station).network, query.version).where(
            forecasts.c.station == station,
            forecasts.c.origin >= (query.cursor or query.start),
            forecasts.c.origin < query.end,
        )
        found = load(connection, own.order_by(forecasts.c.origin).limit(query.limit + 1), query.standard)
    leads = slice(query.lead - 1, query.lead) if query.lead else slice(None)
    return json_response(
        {
            "items": [stored.reply(leads) for stored in found[: query.limit]],
            "next": found[-1].origin if len(found) > query.limit else None,
        }
    )
