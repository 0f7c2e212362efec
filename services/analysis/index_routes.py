"""Routes for observed indices and the standards behind them."""

from datetime import date, datetime, timedelta
from math import isinf
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from shared.aqi.catalogue import STANDARDS
from shared.aqi.ids import StandardId
from shared.aqi.observed import daily_rows, hourly_rows, midnight
from shared.aqi.reply import Observed
from shared.aqi.standard import LOOKBACK_HOURS
from shared.readings.hourly import HOUR
from shared.readings.variables import Pollutant
from shared.storage.database import transaction
from shared.storage.networks import standard_of
from shared.storage.readings import load_hourly, span_of_rows
from shared.web.auth import Reader, Viewer
from shared.web.schemas import HourQuery, Page, hour_page, json_response

router = APIRouter(prefix="/v1", tags=["indices"])


class AqiQuery(HourQuery):
    standard: StandardId | None = Field(None, description="Default: the network's.")


class HourlyAqi(Observed):
    time: datetime


class DailyAqi(Observed):
    date: date
    hours: dict[Pollutant, int] = Field(description="With a usable reading. Too few give no sub-index.")
    hours_in_day: int


class CategoryDescription(BaseModel):
    name: str
    up_to: int | None = Field(description="The highest index in it; null for the last.")
    colour: str
    advice: str


class StandardDescription(BaseModel):
    id: StandardId
    name: str
    pollutants: list[str]
    reference_celsius: float = Field(description="At which ppb become µg/m³.")
    daily_hours: int = Field(description="How many hours a daily average needs.")
    categories: list[CategoryDescription]


@router.get("/aqi", response_model=Page[HourlyAqi])
def list_aqi(query: Annotated[AqiQuery, Query()], caller: Reader) -> Response:
    with transaction() as connection:
        station = caller.station(connection, query.station)
        standard = query.standard or standard_of(connection, station.network)
        stop, more = span_of_rows(connection, station, query.first, query.end, query.limit)
        end = stop if more else query.end
        hourly = load_hourly(connection, [station], query.first - LOOKBACK_HOURS * HOUR, end)
    return hour_page(hourly_rows(hourly, standard, query.first, end), query.limit, stop if more else None)


@router.get("/aqi/daily", response_model=Page[DailyAqi])
def list_daily_aqi(query: Annotated[AqiQuery, Query()], caller: Reader) -> Response:
    """For the local days that begin in the period and have a reading."""
    with transaction() as connection:
        station = caller.station(connection, query.station)
        standard = query.standard or standard_of(connection, station.network)
        stop, more = span_of_rows(connection, station, query.first, query.end, 24 * query.limit)
        end = stop if more else query.end
        hourly = load_hourly(connection, [station], query.first - timedelta(1), end + timedelta(2))
    rows = [
        row
        for row in daily_rows(hourly, station.timezone, standard)
        if query.first <= midnight(row["date"], station.timezone) < end
    ]
    following = (
        midnight(rows[query.limit]["date"], station.timezone)
        if len(rows) > query.limit
        else stop
        if more
        else None
    )
    return json_response({"items": rows[: query.limit], "next": following})


@router.get("/standards")
def list_standards(caller: Viewer) -> Page[StandardDescription]:
    """Each standard's categories, with their colours and health advice."""
    items = [
        StandardDescription(
            id=name,
            name=standard.name,
            pollutants=list(standard.pollutants),
            reference_celsius=standard.reference_celsius,
            daily_hours=standard.daily_hours,
            categories=[
                CategoryDescription(
                    name=title, up_to=None if isinf(top) else int(top), colour=colour, advice=advice
                )
                for top, title, colour, advice in standard.categories
            ],
        )
        for name, standard in STANDARDS.items()
    ]
    return Page(items=items, next=None)
