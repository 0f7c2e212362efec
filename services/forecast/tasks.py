"""The Celery task of the forecast queue: bring a network's stored forecasts up to date."""

from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache

import numpy as np
from celery import shared_task
from sqlalchemy import BigInteger, Connection, any_, delete, func, literal, select, tuple_
from sqlalchemy.dialects.postgresql import ARRAY, insert

from services.forecast.dispatch import ISSUE_TASK
from services.forecast.outlook import Outlook
from services.forecast.tables import forecasts
from shared.aqi.ids import StandardId
from shared.aqi.standard import LOOKBACK_HOURS
from shared.modelling.forecasting import HISTORY_HOURS, forecast
from shared.modelling.model import Model
from shared.readings.cube import Cube
from shared.readings.hourly import HOUR
from shared.readings.stations import Station
from shared.readings.variables import POLLUTANTS
from shared.storage.database import lock, transaction
from shared.storage.networks import standard_of, stations_of
from shared.storage.readings import finished_until, load_hourly, newest_hours
from shared.storage.tables import live_models, models, outbox


@shared_task(name=ISSUE_TASK)
def issue(network: str) -> None:
    with transaction() as connection:
        lock(connection, f"forecast {network}")
        # Events are read before the readings, so one that arrives meanwhile stays for the next task.
        due = select(outbox.c.id, outbox.c.version).where(
            outbox.c.network == network, outbox.c.due_at <= func.now()
        )
        if not (events := connection.execute(due).all()):
            return
        live = connection.scalar(select(live_models.c.version).where(live_models.c.network == network))
        versions = {live, *_followed(connection, network), *(event.version for event in events)} - {None}
        if versions and (history := _history(connection, stations_of(connection, network))):
            standard = standard_of(connection, network)
            for version in sorted(versions):
                _store(connection, version, *history, standard, live=version == live)
        connection.execute(
            delete(outbox).where(outbox.c.id == any_(literal([e.id for e in events], ARRAY(BigInteger))))
        )


def _followed(connection: Connection, network: str) -> Sequence[int]:
    """The newest version for each narrower set of targets: never live, but its forecast is kept current."""
    narrow = models.c.network == network, ~models.c.description["covers_network"].as_boolean()
    newest = select(func.max(models.c.version)).where(*narrow).group_by(models.c.description["targets"])
    return connection.scalars(newest).all()


def _history(connection: Connection, stations: list[Station]) -> tuple[Cube, dict[str, datetime]] | None:
    """The hours up to the origin, and each station's newest hour."""
    before = finished_until(stations) if stations else None
    while before and (newest := newest_hours(connection, stations, before)):
        end = max(newest.values()) + HOUR
        start = end - HISTORY_HOURS * HOUR
        cube = Cube.from_hourly(load_hourly(connection, stations, start, end), stations, start, end)
        reported = cube.reported()
        hours = np.flatnonzero(reported.any(axis=0))
        if reported[:, -1].any():
            for station, row in zip(cube.stations, reported, strict=True):
                if row.any():
                    newest[station.id] = cube.time_at(np.flatnonzero(row)[-1])
            return cube, newest
        # The newest rows are too few to make an hour at their stations' interval.
        before = cube.time_at(hours[-1] + 1) if len(hours) else start
    return None


@lru_cache(maxsize=16)
def _model(version: int) -> Model:
    with transaction() as connection:
        return Model.from_bytes(
            connection.execute(select(models.c.packed).where(models.c.version == version)).scalar_one()
        )


def _store(
    connection: Connection,
    version: int,
    cube: Cube,
    newest: dict[str, datetime],
    standard: StandardId,
    *,
    live: bool,
) -> None:
    model, origin = _model(version), cube.hours - 1
    variables, quantiles = forecast(model, cube, np.array([origin]))
    # An index from some of the measured pollutants could call bad air good.
    recent = cube.between(cube.hours - LOOKBACK_HOURS * model.description.covers_network, cube.hours).select(
        POLLUTANTS
    )
    standard = model.description.standard if "aqi" in variables else standard
    rows = [
        {
            "station": station.id,
            "origin": cube.time_at(origin),
            "version": version,
            "live": live,
            "last_observed": newest.get(station.id),
            "packed": Outlook.of(variables, levels, observed, standard).to_bytes(),
        }
        for station, levels, observed in zip(cube.stations, quantiles[0], recent.values, strict=True)
        if not np.isnan(levels).all()
    ]
    if not rows:
        return
    statement = insert(forecasts)
    changes = {name: statement.excluded[name] for name in ("live", "last_observed", "packed")}
    changed = tuple_(*(forecasts.c[name] for name in changes)).is_distinct_from(tuple_(*changes.values()))
    connection.execute(
        statement.on_conflict_do_update(
            constraint=forecasts.primary_key, set_=changes | {"issued_at": func.now()}, where=changed
        ),
        rows,
    )
