"""Weather for one place from Open-Meteo, as covariates."""

from datetime import UTC, date, datetime, timedelta

import httpx
import polars as pl
from pydantic import BaseModel, ValidationError

from shared.errors import UnavailableError
from shared.readings.covariates import WHOLE_NETWORK, as_covariates
from shared.readings.variables import QUANTITIES
from shared.settings import settings
from shared.tables.times import TIME

NAMES = {
    "temperature": "temperature_2m",
    "humidity": "relative_humidity_2m",
    "pressure": "surface_pressure",
    "wind_speed": "wind_speed_10m",
    "wind_direction": "wind_direction_10m",
    "precipitation": "precipitation",
}
# Each forecast brings this much of the past, which covers the archive's delay of five days.
RECENT = timedelta(days=7)
# Counted from midnight, so that a forecast still reaches 72 hours ahead after a day without a new one.
FORECAST_DAYS = 5

Place = tuple[float, float]


class _Reply(BaseModel):
    hourly: dict[str, list[float | None]]


def fetch_forecast(place: Place) -> pl.DataFrame:
    """A reply does not name its model run, so it counts as issued when it arrived."""
    window = {"past_days": RECENT.days, "forecast_days": FORECAST_DAYS}
    return _fetch(settings().open_meteo_forecast_url, place, window)


def fetch_past(place: Place, first: date, last: date) -> pl.DataFrame:
    window = {"start_date": first.isoformat(), "end_date": last.isoformat()}
    return _fetch(settings().open_meteo_archive_url, place, window)


def _fetch(url: str, place: Place, window: dict[str, int] | dict[str, str]) -> pl.DataFrame:
    query: dict[str, str | int] = {
        "latitude": f"{place[0]:.2f}",
        "longitude": f"{place[1]:.2f}",
        "hourly": ",".join(NAMES.values()),
        "timezone": "GMT",
        "timeformat": "unixtime",
        "wind_speed_unit": "ms",
        **window,
    }
    if key := settings().open_meteo_key:
        query["apikey"] = key.get_secret_value()
    try:
        reply = httpx.get(url, params=query, timeout=60)
    except httpx.HTTPError as error:
        # Its message may hold the URL, and so the key.
        raise UnavailableError(f"Open-Meteo did not answer: {type(error).__name__}") from None
    if not reply.is_success:
        reason = reply.text.replace(key.get_secret_value(), "***") if key else reply.text
        raise UnavailableError(f"Open-Meteo answered {reply.status_code}: {reason[:200]}")
    try:
        hourly = pl.DataFrame(_Reply.model_validate_json(reply.content).hourly).cast(pl.Float64)
        return _as_covariates(hourly.select("time", **NAMES))
    except ValidationError, pl.exceptions.PolarsError:
        raise UnavailableError("Open-Meteo's reply broke off or lacks a variable") from None


def _as_covariates(hourly: pl.DataFrame) -> pl.DataFrame:
    time = (pl.col("time") * 1e6).cast(pl.Int64).cast(TIME)
    possible = {
        name: pl.when(pl.col(name).is_between(QUANTITIES[name].lowest, QUANTITIES[name].highest)).then(name)
        for name in NAMES
    }
    rows = hourly.select(
        time, station=pl.lit(WHOLE_NETWORK), issued=pl.min_horizontal(time, datetime.now(UTC)), **possible
    )
    # Its precipitation is of the hour that ends at the time; ours is of the hour that begins then.
    return as_covariates(rows.with_columns(pl.col("precipitation").shift(-1)))
