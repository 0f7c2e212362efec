"""Routes for the descriptive analyses, and for series thinned for plotting."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from math import ceil
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field
from sqlalchemy import Connection

from shared.analyses.options import AnalysisOptions
from shared.analyses.summary import Analyses, analyse
from shared.errors import InputError, LimitError
from shared.readings.hourly import HOUR
from shared.readings.stations import Id, Station
from shared.readings.trailing import mean_present
from shared.readings.variables import Series
from shared.storage.database import transaction
from shared.storage.networks import standard_of, stations_of
from shared.storage.readings import first_time, load_cube, load_series_cube, recent_span
from shared.web.auth import Reader
from shared.web.limits import Turn
from shared.web.schemas import Period, json_response

MAX_STATION_HOURS = 2_000_000
LONGEST = timedelta(days=20 * 366)

router = APIRouter(prefix="/v1", tags=["analysis"])


class AnalysisQuery(AnalysisOptions, Period):
    station: Id | None = Field(None, description="Default: the mean of the network's stations.")
    network: Id | None = None


class SeriesQuery(Period):
    station: Id
    variable: Series = "pm25"
    points: int = Field(1000, ge=10, le=5000, description="At most this many.")


class Thinned(BaseModel):
    """Each point covers `step_hours`, with its extremes, so that no peak is lost. A gap is null."""

    start: datetime
    step_hours: int
    mean: list[float | None]
    low: list[float | None]
    high: list[float | None]


def _span(connection: Connection, stations: Sequence[Station], period: Period) -> tuple[datetime, datetime]:
    """Without `from`, as much as the limit allows."""
    longest = min(MAX_STATION_HOURS // max(len(stations), 1) * HOUR, LONGEST)
    if not (recent := recent_span(connection, stations, longest)):
        raise InputError("there are no readings yet")
    end = min(period.end, recent[1])
    if (
        period.start < end - longest
        and "start" in period.model_fields_set
        and (first_time(connection, stations) or end) < end - longest
    ):
        raise LimitError(
            f"from: at most {longest.days:,} days of these stations at once; name one station or a later "
            "start"
        )
    return max(period.start, end - longest), end


@router.get("/analyses")
def get_analyses(query: Annotated[AnalysisQuery, Query()], caller: Reader, _: Turn) -> Analyses:
    """Means, profiles, a calendar, exceedances, roses, the trend and correlations, for one pollutant."""
    with transaction() as connection:
        network = caller.network_of(connection, query.station, query.network)
        stations = [each for each in stations_of(connection, network) if query.station in (None, each.id)]
        cube, standard = (
            load_cube(connection, stations, *_span(connection, stations, query)),
            standard_of(connection, network),
        )
    return analyse(cube, query, standard)


@router.get("/series", response_model=Thinned)
def get_series(query: Annotated[SeriesQuery, Query()], caller: Reader) -> Response:
    """A station's finished hours, few enough to plot."""
    with transaction() as connection:
        station = caller.station(connection, query.station)
        cube = load_series_cube(connection, station, *_span(connection, [station], query), None)
    step = max(ceil(cube.hours / query.points), 1)
    values = np.pad(cube.series(query.variable)[0], (0, -cube.hours % step), constant_values=np.nan).reshape(
        -1, step
    )
    columns = {
        "mean": mean_present(values, 1),
        "low": np.fmin.reduce(values, 1),
        "high": np.fmax.reduce(values, 1),
    }
    return json_response(
        {"start": cube.start, "step_hours": step}
        | {name: each.round(2).tolist() for name, each in columns.items()}
    )
