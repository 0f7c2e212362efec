"""How each station has been reporting lately."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Literal

import polars as pl
from pydantic import BaseModel, Field
from sqlalchemy import Connection

from shared.readings.correction import corrected
from shared.readings.hourly import HOUR, hourly_means
from shared.readings.quality import Flag, flag_of, without_flagged
from shared.readings.stations import Station
from shared.readings.variables import POLLUTANTS, VARIABLES, Pollutant, Variable
from shared.settings import settings
from shared.storage.readings import finished_until, load_flagged, newest_hours

WINDOW = timedelta(days=7)
# A variable is suspect when this share of the values of its last hours is flagged.
FAULT_HOURS, FAULT_SHARE = 3, 0.5


class Status(BaseModel):
    station: str
    state: Literal["ok", "faulty", "silent", "new"] = Field(
        description="`new`: it has never reported a pollutant."
    )
    last_seen: datetime | None = Field(description="The newest hour with a reading of a pollutant.")
    completeness: dict[Pollutant, float] = Field(
        description="The share of the last 168 hours that are usable."
    )
    suspected_faults: dict[Variable, Flag]


def statuses(connection: Connection, stations: Sequence[Station], window: timedelta = WINDOW) -> list[Status]:
    """Of one network's stations."""
    if not stations:
        return []
    end = finished_until(stations)
    newest = newest_hours(connection, stations, end + HOUR)
    rows = load_flagged(connection, stations, end - window, end + HOUR).filter(~pl.col("future"))
    hourly = corrected(hourly_means(without_flagged(rows.filter(pl.col("time") < end)), stations), stations)
    usable = hourly.group_by("station").agg(pl.col(POLLUTANTS).count() / (window / HOUR))
    shares = usable.rows_by_key("station", named=True, unique=True)
    fresh_since, time = end - timedelta(hours=settings().stale_after_hours), pl.col("time")
    last = rows.filter(
        time > time.max().over("station") - FAULT_HOURS * HOUR, time.max().over("station") >= fresh_since
    )
    flags = last.group_by("station").agg(
        pl.when(flag_of(name).count() > pl.max_horizontal(FAULT_SHARE * pl.col(name).count(), 1))
        .then(flag_of(name).drop_nulls().last())
        .alias(name)
        for name in VARIABLES
    )
    suspects = flags.rows_by_key("station", named=True, unique=True)
    found = []
    for station in stations:
        seen = newest.get(station.id)
        faults = {name: flag for name, flag in suspects.get(station.id, {}).items() if flag}
        state = "ok" if seen and seen >= fresh_since else "silent" if seen else "new"
        status = {
            "station": station.id,
            "state": "faulty" if faults else state,
            "last_seen": seen,
            "completeness": {
                name: round(share, 3) for name, share in shares.get(station.id, {}).items() if share
            },
            "suspected_faults": faults,
        }
        found.append(Status.model_validate(status))
    return found
