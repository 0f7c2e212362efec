"""Reading stored readings as clock hours."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import cache

import polars as pl
from sqlalchemy import Connection, func, or_, select

from shared.aqi.catalogue import with_aqi
from shared.aqi.ids import StandardId
from shared.aqi.standard import LOOKBACK_HOURS
from shared.readings import quality
from shared.readings.correction import corrected
from shared.readings.cube import Cube
from shared.readings.hourly import HOUR, hour_from, hour_of, hourly_means
from shared.readings.stations import Station
from shared.readings.table import CLOCK_DRIFT, RAW_SCHEMA
from shared.readings.variables import CHANNEL_GAP, POLLUTANTS, QUANTITIES, VARIABLES
from shared.settings import settings
from shared.storage.copying import copy_out, microseconds
from shared.storage.networks import among, standard_of, stations_of
from shared.storage.tables import overrulings, readings
from shared.storage.tables import stations as station_table

# A reading stamped later than it arrived was not measured. It stays hidden even once its time has come,
# unless it is posted again.
_MEASURED = readings.c.time <= readings.c.received_at + CLOCK_DRIFT
_HAS_POLLUTANT = or_(
    *(readings.c[name].between(QUANTITIES[name].lowest, QUANTITIES[name].highest) for name in POLLUTANTS)
)
_SELECTED = f"""
    SELECT station, {microseconds("time")}, {", ".join(VARIABLES)}, {CHANNEL_GAP},
        (time > received_at + %s)::int
    FROM readings WHERE station = ANY(%s)
"""
_AS_STORED = pl.Schema(RAW_SCHEMA | {"future": pl.Int8()})


def _rows(
    connection: Connection, stations: Sequence[Station], condition: str, *parameters: object
) -> pl.DataFrame:
    ids = [station.id for station in stations]
    rows = copy_out(connection, f"{_SELECTED} AND {condition}", (CLOCK_DRIFT, ids, *parameters), _AS_STORED)
    return rows.with_columns(pl.col("future") > 0)


def load_flagged(
    connection: Connection, stations: Sequence[Station], start: datetime, end: datetime
) -> pl.DataFrame:
    """The rows as they came, with their flags, at stations of one network."""

    @cache
    def witnesses() -> quality.Witnesses:
        network = stations_of(connection, stations[0].network)
        return quality.Witnesses(
            network,
            lambda times: _rows(connection, network, "time = ANY(%s)", times.to_list()).filter(
                ~pl.col("future")
            ),
        )

    overruled = (
        select(*overrulings.c[quality.Overruling._fields])
        .join(station_table)
        .where(
            among(station.id for station in stations), overrulings.c.start < end, overrulings.c.end > start
        )
    )
    rulings = list(map(quality.Overruling._make, connection.execute(overruled.order_by(overrulings.c.id))))
    rows = _rows(connection, stations, "time >= %s AND time < %s", start - quality.LOOKBACK, end)
    return quality.with_flags(rows, stations, witnesses, rulings).filter(pl.col("time") >= start)


def load_hourly(
    connection: Connection,
    stations: Sequence[Station],
    start: datetime,
    end: datetime,
    *,
    keeping: Sequence[quality.Flag] = (),
    raw: bool = False,
) -> pl.DataFrame:
    """The hours that begin from `start` up to `end`, without flagged values, and corrected unless `raw`."""
    offset = stations[0].hour_offset_minutes
    rows = load_flagged(connection, stations, hour_from(start, offset), hour_from(end, offset))
    rows = rows if "future" in keeping else rows.filter(~pl.col("future"))
    hourly = hourly_means(quality.without_flagged(rows, keeping), stations)
    return hourly if raw else corrected(hourly, stations)


def span_of_rows(
    connection: Connection, station: Station, start: datetime, end: datetime, hours: int
) -> tuple[datetime, bool]:
    """Where a span that holds about `hours` hours of rows ends, and whether rows follow before `end`."""
    offset = station.hour_offset_minutes
    first, last = hour_from(start, offset), hour_from(end, offset)
    times = select(readings.c.time).where(readings.c.station == station.id, readings.c.time < last)
    later = times.where(readings.c.time >= first).order_by(readings.c.time)
    beyond = connection.scalar(later.offset(hours * 60 // station.interval_minutes - 1).limit(1))
    if beyond is None:
        return last, False
    stop = hour_of(beyond, offset) + HOUR
    return stop, bool(connection.scalar(select(times.where(readings.c.time >= stop).exists())))


def newest_hours(
    connection: Connection, stations: Sequence[Station], before: datetime
) -> dict[str, datetime]:
    """The newest hour in which each station reported a pollutant."""
    newest = (
        select(readings.c.time)
        .where(readings.c.station == station_table.c.id, readings.c.time < before, _MEASURED, _HAS_POLLUTANT)
        .order_by(readings.c.time.desc())
        .limit(1)
    )
    rows = connection.execute(
        select(station_table.c.id, newest.scalar_subquery()).where(among(s.id for s in stations))
    )
    return {station: hour_of(time, stations[0].hour_offset_minutes) for station, time in rows if time}


def first_time(connection: Connection, stations: Sequence[Station]) -> datetime | None:
    oldest = (
        select(func.min(readings.c.time)).where(readings.c.station == station_table.c.id).scalar_subquery()
    )
    first: datetime | None = connection.scalar(select(func.min(oldest)).where(among(s.id for s in stations)))
    return first


def finished_until(stations: Sequence[Station]) -> datetime:
    """The start of the hour in progress."""
    return hour_of(datetime.now(UTC), stations[0].hour_offset_minutes)


def fresh_since(now: datetime | None = None) -> datetime:
    """An hour that began earlier is stale."""
    return (now or datetime.now(UTC)) - settings().stale_after_hours * HOUR


def recent_span(
    connection: Connection, stations: Sequence[Station], length: timedelta
) -> tuple[datetime, datetime] | None:
    """The span that ends with the newest finished hour that has a pollutant reading."""
    if not stations or not (newest := newest_hours(connection, stations, finished_until(stations))):
        return None
    end = max(newest.values()) + HOUR
    return end - length, end


def count_hours(connection: Connection, stations: Sequence[Station], length: timedelta, enough: int) -> int:
    """How many hours of the recent span have a pollutant reading, counting no further than `enough`."""
    if not (span := recent_span(connection, stations, length)):
        return 0
    hours = select(func.date_bin(HOUR, readings.c.time, span[0])).distinct()
    hours = hours.where(
        readings.c.station.in_(select(station_table.c.id).where(among(s.id for s in stations)))
    )
    hours = hours.where(readings.c.time < span[1], _MEASURED, _HAS_POLLUTANT)
    count = 0
    # Most networks have enough in their last weeks, which spares a scan of years.
    for start in (span[1] - 2 * enough * HOUR, span[0]):
        found = select(func.count()).select_from(hours.where(readings.c.time >= start).subquery())
        if (count := connection.execute(found).scalar_one()) >= enough:
            break
    return count


def load_cube(connection: Connection, stations: Sequence[Station], start: datetime, end: datetime) -> Cube:
    """From the first to the last hour with a row, within the span."""
    return Cube.from_hourly(load_hourly(connection, stations, start, end), stations)


def load_series_cube(
    connection: Connection, station: Station, start: datetime, end: datetime, standard: StandardId | None
) -> Cube:
    """One station's variables and its AQI, whose running means reach back before `start`."""
    cube = load_cube(connection, [station], start - LOOKBACK_HOURS * HOUR, end)
    return with_aqi(cube, standard or standard_of(connection, station.network)).during(start, None)
