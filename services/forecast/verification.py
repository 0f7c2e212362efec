"""Stored forecasts against what was then observed."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, Connection, Table, func, select, update
from sqlalchemy.dialects.postgresql import insert

from services.forecast.tables import verifications
from shared.aqi.catalogue import STANDARDS
from shared.modelling.backtest import truth_and_persistence
from shared.modelling.context import FRESH_HOURS
from shared.modelling.outlook import Outlook
from shared.modelling.recipes import HORIZON
from shared.modelling.tally import Tally, scores_of, tally
from shared.readings.cube import Cube
from shared.readings.hourly import HOUR, hour_from
from shared.readings.stations import Station
from shared.readings.trailing import Floats
from shared.readings.variables import POLLUTANTS
from shared.storage.networks import at_stations
from shared.storage.readings import finished_until, load_hourly
from shared.storage.tables import forecasts

# After its last lead and some hours for late rows, a forecast's errors are stored for good.
SETTLES_AFTER = (HORIZON + 6) * HOUR
DRIFT_WINDOW = timedelta(days=7)
MIN_DRIFT_DAYS = 3

_DAY = func.date_trunc("day", forecasts.c.origin)


class Key(NamedTuple):
    station: str
    day: datetime
    version: int
    live: bool


def _unpacked(data: bytes) -> Tally:
    return np.frombuffer(data, "<f4").reshape(HORIZON, len(POLLUTANTS), -1)


def _unsettled(
    connection: Connection, stations: list[Station], *conditions: ColumnElement[bool]
) -> Iterator[dict[Key, Tally]]:
    """Day by day, the tallies of the forecasts that are not yet in `verifications`."""
    wanted = at_stations(forecasts, stations), ~forecasts.c.verified, *conditions
    for day in connection.scalars(select(_DAY).where(*wanted).distinct()).all():
        start = hour_from(day, stations[0].hour_offset_minutes) - FRESH_HOURS * HOUR
        end = start + (FRESH_HOURS + 24 + HORIZON) * HOUR
        observed = load_hourly(connection, stations, start, min(end, finished_until(stations)))
        cube = Cube.from_hourly(observed, stations, start, end).select(POLLUTANTS)
        truth, last = truth_and_persistence(cube, FRESH_HOURS + np.arange(24), HORIZON)
        rows, tallies = {station.id: row for row, station in enumerate(cube.stations)}, dict[Key, Tally]()
        for row in connection.execute(select(forecasts).where(*wanted, day == _DAY)):
            outlook, at = Outlook.from_bytes(row.packed), (row.origin.hour, rows[row.station])
            limits = np.array([STANDARDS[outlook.standard].limit(name) for name in POLLUTANTS])
            key, own = (
                Key(row.station, day, row.version, row.live),
                tally(outlook.by_pollutant(), truth[at], last[at], limits),
            )
            tallies[key] = tallies[key] + own if key in tallies else own
        yield tallies


def settle(connection: Connection, stations: list[Station], newest_origin: datetime) -> None:
    """The caller holds the network's lock."""
    due = forecasts.c.origin <= newest_origin - SETTLES_AFTER
    for tallies in _unsettled(connection, stations, due):
        same_day = at_stations(verifications, stations), verifications.c.day == next(iter(tallies)).day
        for *key, stored in connection.execute(select(verifications).where(*same_day)):
            if Key(*key) in tallies:
                tallies[Key(*key)] += _unpacked(stored)
        statement = insert(verifications)
        connection.execute(
            statement.on_conflict_do_update(
                index_elements=Key._fields, set_={"tally": statement.excluded.tally}
            ),
            [key._asdict() | {"tally": sums.astype("<f4").tobytes()} for key, sums in tallies.items()],
        )
    settled = update(forecasts).where(at_stations(forecasts, stations), ~forecasts.c.verified, due)
    connection.execute(settled.values(verified=True))


def _settled(
    connection: Connection, stations: list[Station], *conditions: ColumnElement[bool]
) -> Iterator[tuple[datetime, Tally]]:
    query = select(verifications.c.day, verifications.c.tally).where(
        at_stations(verifications, stations), *conditions
    )
    for day, stored in connection.execute(query, execution_options={"yield_per": 1000}):
        yield day, _unpacked(stored)


def total(
    connection: Connection, stations: list[Station], start: datetime, end: datetime, version: int | None
) -> Floats:
    """Over the days that begin in the span, for one version or else for whichever was live."""

    def chosen(table: Table, day: ColumnElement[datetime]) -> list[ColumnElement[bool]]:
        return [table.c.live if version is None else table.c.version == version, day >= start, day < end]

    sums = np.zeros((HORIZON, len(POLLUTANTS), 1))
    for _, settled in _settled(connection, stations, *chosen(verifications, verifications.c.day)):
        sums = sums + settled
    for tallies in _unsettled(connection, stations, *chosen(forecasts, _DAY)):
        sums = sums + np.sum(list(tallies.values()), axis=0)
    return sums


def recent_error(
    connection: Connection, stations: list[Station], version: int, origin: datetime
) -> float | None:
    """The MAE over that of persistence at leads 1 to 24, as validation scores it."""
    recent = verifications.c.version == version, verifications.c.day >= origin - SETTLES_AFTER - DRIFT_WINDOW
    days, sums = set(), np.zeros((len(POLLUTANTS), 1))
    for day, settled in _settled(connection, stations, *recent):
        days.add(day)
        sums = sums + settled[:24].sum(axis=0)
    if len(days) < MIN_DRIFT_DAYS:
        return None
    skills = [scores.skill for row in sums if (scores := scores_of(row)) and scores.skill is not None]
    return 1 - float(np.mean(skills)) if skills else None
