"""Routes for one station's forecasts."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from services.forecast import exchange
from services.forecast.daily import days_of
from shared.aqi.ids import StandardId
from shared.errors import NotFoundError
from shared.modelling.recipes import HORIZON
from shared.readings.stations import Id, Station
from shared.storage.database import transaction
from shared.storage.forecasts import Stored, forecasts_of, load
from shared.storage.keys import Caller
from shared.storage.tables import forecasts
from shared.web import formats
from shared.web.auth import Reader, Viewer
from shared.web.forecast_schemas import DailyForecast, Forecast
from shared.web.schemas import Body, Instant, Page, Period, Serial, json_response

router = APIRouter(prefix="/v1/forecasts", tags=["forecasts"])
OTHER_FORMATS: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {}} | formats.DOCUMENTED}}


class Choice(Body):
    standard: StandardId | None = Field(None, description="Default: the network's.")
    version: Serial | None = Field(None, description="A model version. Default: the live one.")


class Hours(Choice):
    lead: int | None = Field(None, ge=1, le=HORIZON, description="Only this hour of each forecast.")

    @property
    def leads(self) -> slice:
        return slice(self.lead - 1, self.lead) if self.lead else slice(None)


class Shape(Hours):
    format: formats.Format = None

    def form(self, request: Request) -> str:
        as_csv = not self.format and "text/csv" in request.headers.get("accept", "")
        return "csv" if as_csv else formats.chosen(self.format, request)


class OriginQuery(Choice):
    origin: Instant | None = Field(None, description="Default: the newest.")


class ForecastQuery(OriginQuery, Shape):
    pass


class DayQuery(OriginQuery):
    pm25_limit: float | None = Field(
        None, gt=0, description="µg/m³. Default: the standard's highest acceptable."
    )
    o3_limit: float | None = Field(
        None, gt=0, description="µg/m³. Default: the standard's highest acceptable."
    )


class HistoryQuery(Hours, Period):
    cursor: Instant | None = None
    limit: int = Field(100, ge=1, le=1000)


def _one(station_id: str, query: OriginQuery, caller: Caller) -> tuple[Station, Stored]:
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


@router.get("/{station}", response_model=Forecast, responses=OTHER_FORMATS)
def get_forecast(
    station: Id, query: Annotated[ForecastQuery, Query()], request: Request, caller: Viewer
) -> Response:
    """The newest stored forecast, or the one from an earlier origin."""
    stored, form = _one(station, query, caller)[1], query.form(request)
    if form == "csv":
        return Response(exchange.as_csv([stored], query.leads, header=True), media_type="text/csv")
    return (
        json_response(stored.reply(query.leads))
        if form == "json"
        else exchange.on_a_map([stored], query.leads, form)
    )


@router.get("/{station}/days", response_model=DailyForecast)
def get_days(station: Id, query: Annotated[DayQuery, Query()], caller: Viewer) -> Response:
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
    return json_response(
        {
            "items": [stored.reply(query.leads) for stored in found[: query.limit]],
            "next": found[-1].origin if len(found) > query.limit else None,
        }
    )
