"""The Celery task of the forecast queue: bring a network's stored forecasts up to date."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
from celery import shared_task
from sqlalchemy import Connection, delete, func, select, tuple_, update
from sqlalchemy.dialects.postgresql import insert

from services.forecast import verification
from shared.aqi.catalogue import edition_at
from shared.aqi.ids import StandardId
from shared.aqi.standard import LOOKBACK_HOURS
from shared.modelling.forecasting import HISTORY_HOURS, forecast
from shared.modelling.outlook import Outlook
from shared.modelling.regions import spread_sample
from shared.readings.cube import Cube
from shared.readings.hourly import HOUR
from shared.readings.stations import Station
from shared.readings.variables import POLLUTANTS
from shared.settings import settings
from shared.storage.covariates import load_covariates
from shared.storage.networks import at_stations, standard_of, stations_of
from shared.storage.outbox import TASKS, announce, handling
from shared.storage.readings import finished_until, load_hourly, newest_hours
from shared.storage.tables import BASELINE_VERSION, forecasts, live_models, models, serving
from shared.storage.versions import model_of


@shared_task(name=TASKS["forecast"])
def issue(network: str) -> None:
    with handling("forecast", network) as (connection, events):
        if events and (history := _history(connection, stations_of(connection, network))):
            _issue_all(connection, network, {event.version for event in events if event.version}, *history)
            announce(connection, network, "alerts")


def _issue_all(
    connection: Connection, network: str, new_versions: set[int], cube: Cube, newest: dict[str, datetime]
) -> None:
    live = connection.scalar(select(live_models.c.version).where(live_models.c.network == network))
    live, standard = live or BASELINE_VERSION, standard_of(connection, network)
    cube, origin, stations = (
        cube.with_covariates(load_covariates(connection, cube)),
        cube.time_at(cube.hours - 1),
        list(cube.stations),
    )
    superseded = (
        at_stations(forecasts, stations),
        forecasts.c.origin == origin,
        forecasts.c.version != live,
    )
    connection.execute(update(forecasts).where(*superseded, forecasts.c.live).values(live=False))
    for version in sorted({live, *_followed(connection, network), *new_versions}):
        _store(connection, version, cube, newest, standard, live=version == live)

    verification.settle(connection, stations, origin)
    if days := settings().forecast_retention_days:
        expired = forecasts.c.origin < origin - timedelta(days), forecasts.c.verified
        connection.execute(delete(forecasts).where(at_stations(forecasts, stations), *expired))
    error = verification.recent_error(connection, spread_sample(stations), live, origin)
    state = {"version": live, "origin": origin, "relative_error": error, "issued_at": func.clock_timestamp()}
    statement = insert(serving).values(network=network, **state)
    connection.execute(statement.on_conflict_do_update(index_elements=["network"], set_=state))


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
                elif newest.get(station.id, start) >= start:
                    # It has sent nothing usable in all these hours.
                    newest.pop(station.id, None)
            return cube, newest
        # The newest rows are flagged, or too few to make an hour at their stations' interval.
        before = cube.time_at(hours[-1] + 1) if len(hours) else start
    return None


def _store(
    connection: Connection,
    version: int,
    cube: Cube,
    newest: dict[str, datetime],
    standard: StandardId,
    *,
    live: bool,
) -> None:
    model, origin = model_of(version), cube.hours - 1
    variables, quantiles, weather_hours = forecast(model, cube, np.array([origin]))
    # An index from some of the measured pollutants could call bad air good.
    recent = cube.between(cube.hours - LOOKBACK_HOURS * model.description.covers_network, cube.hours).select(
        POLLUTANTS
    )
    standard = edition_at(
        model.description.standard if "aqi" in variables else standard, cube.time_at(origin + 1)
    )
    rows = [
        {
            "station": station.id,
            "origin": cube.time_at(origin),
            "version": version,
            "live": live,
            "last_observed": newest.get(station.id),
            "packed": replace(
                Outlook.of(variables, quantiles[0, row], recent.values[row], standard),
                weather_hours=None if weather_hours is None else int(weather_hours[0, row]),
            ).to_bytes(),
        }
        for row, station in enumerate(cube.stations)
        if not np.isnan(quantiles[0, row]).all()
    ]
    if not rows:
        return
    # Taken under the network's lock, so subscribers can ask for what was issued after their last one.
    statement = insert(forecasts).values(issued_at=func.clock_timestamp())
    changes = {name: statement.excluded[name] for name in ("live", "last_observed", "packed")}
    changed = tuple_(*(forecasts.c[name] for name in changes)).is_distinct_from(tuple_(*changes.values()))
    connection.execute(
        statement.on_conflict_do_update(
            constraint=forecasts.primary_key,
            set_=changes | {"issued_at": statement.excluded.issued_at},
            where=changed,
        ),
        rows,
    )
