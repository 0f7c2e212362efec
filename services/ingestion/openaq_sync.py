"""Finding a network's stations at OpenAQ, fetching their past, and following them.

One turn makes a bounded number of requests and then pauses, so no worker sleeps and a restart loses nothing.
"""

import logging
from datetime import UTC, datetime, timedelta
from typing import Any

import httpx
import numpy as np
from pydantic_core import to_json
from sqlalchemy import Row, func, select, update
from sqlalchemy.dialects.postgresql import insert

from services.ingestion.adoption import adopt, reference_celsius
from services.ingestion.dispatch import OPENAQ
from services.ingestion.openaq import Api, Area, Location, RateLimitError, RefusedError
from services.ingestion.tables import openaq_sensors, openaq_sources, pauses
from services.ingestion.writer import store
from shared.errors import HazecastError, InputError, UnavailableError
from shared.layouts.layout import built_in
from shared.layouts.options import FileOptions
from shared.layouts.reader import Reader
from shared.layouts.summary import FoundStation, as_name
from shared.readings.geography import distances_km
from shared.readings.hourly import COMPLETE_SHARE
from shared.readings.stations import is_zone
from shared.readings.variables import POLLUTANTS
from shared.settings import settings
from shared.storage.database import transaction
from shared.storage.keys import Caller
from shared.storage.networks import among, find_stations
from shared.storage.tables import stations
from shared.tables.documents import read_document

LAYOUT = "openaq-api"
REQUESTS_PER_TURN = 50
SEARCH_EVERY = timedelta(days=1)
FOLLOW_EVERY = timedelta(minutes=30)
RETRY_AFTER = timedelta(minutes=5)
# Readings reach OpenAQ late and out of order.
OVERLAP = timedelta(days=3)
# One page of hours.
WINDOW = timedelta(days=41)
ACTIVE_WITHIN = timedelta(days=30)

log = logging.getLogger(__name__)


def take_turn() -> None:
    with httpx.Client(timeout=30) as http:
        api, pause = Api(http), timedelta()
        try:
            while api.requests < REQUESTS_PER_TURN and _step(api):
                pass
        except RateLimitError:
            pass
        except UnavailableError as error:
            log.warning("%s", error)
            pause = RETRY_AFTER
            with transaction() as connection:
                connection.execute(update(openaq_sources).values(error=str(error)))
    pause = max(pause, api.wait, timedelta(hours=api.requests / settings().openaq_requests_per_hour))
    with transaction() as connection:
        connection.execute(update(pauses).where(pauses.c.name == OPENAQ).values(until=func.now() + pause))


def _step(api: Api) -> bool:
    """Returns whether anything was due."""
    sensors = select(openaq_sensors).where(openaq_sensors.c.due_at <= func.now())
    with transaction() as connection:
        source = connection.execute(
            select(openaq_sources).where(openaq_sources.c.due_at <= func.now())
        ).first()
        sensor = connection.execute(
            sensors.order_by(openaq_sensors.c.due_at, openaq_sensors.c.id).limit(1)
        ).first()
    if not (due := source or sensor):
        return False
    table, key = (openaq_sources, "network") if source else (openaq_sensors, "id")
    try:
        changes, error = _search(api, due.network, Area(**due.area)) if source else _fetch(api, due), None
    except HazecastError as failure:
        if isinstance(failure, UnavailableError) and not isinstance(failure, RefusedError):
            raise
        changes, error = {"due_at": func.now() + FOLLOW_EVERY}, str(failure)
    with transaction() as connection:
        connection.execute(update(table).where(table.c[key] == getattr(due, key)).values(changes))
        connection.execute(
            update(openaq_sources).where(openaq_sources.c.network == due.network).values(error=error)
        )
    return True


def _chosen(locations: list[Location], area: Area, now: datetime) -> list[Location]:
    usable = [
        each
        for each in locations
        if not each.is_mobile
        and None not in (each.coordinates.latitude, each.coordinates.longitude)
        and each.datetime_last
        and each.datetime_last.utc > now - ACTIVE_WITHIN
        and any(sensor.parameter.name in POLLUTANTS for sensor in each.sensors)
    ]
    if not usable:
        raise InputError(
            f"OpenAQ has no station within {area.radius_km:g} km that reported in the last "
            f"{ACTIVE_WITHIN.days} days"
        )
    usable = [each for each in usable if each.is_monitor or area.low_cost] or usable
    places = np.array([(each.coordinates.latitude, each.coordinates.longitude) for each in usable])
    away = distances_km(np.array([[area.latitude, area.longitude]]), places)[0]
    return [usable[place] for place in np.argsort(away, kind="stable")[: area.max_stations]]


def _search(api: Api, network: str, area: Area) -> dict[str, Any]:
    now, wanted = (
        datetime.now(UTC),
        {name for names in built_in()[LAYOUT].variables.values() for name in names},
    )
    found = {f"openaq-{each.id}": each for each in _chosen(api.locations(area), area, now)}
    with transaction() as connection:
        for elsewhere in find_stations(connection, among(found), stations.c.network != network):
            del found[elsewhere.id]
        if not found:
            raise InputError("OpenAQ's stations in that area all belong to another network")
        described = [
            FoundStation(
                id=station,
                name=as_name(each.name) or None,
                timezone=each.timezone if is_zone(each.timezone) else None,
                **dict(each.coordinates),
            )
            for station, each in found.items()
        ]
        adopt(connection, Caller("admin", (network,)), described, network)
        first = now - timedelta(area.days)
        rows = [
            {"id": sensor.id, "network": network, "station": station, "first": first, "read_from": first}
            for station, each in found.items()
            for sensor in each.sensors
            if sensor.parameter.name in wanted
        ]
        connection.execute(insert(openaq_sensors).on_conflict_do_nothing(), rows)
    credits = {
        as_name(named.name)
        for each in found.values()
        for named in (each.provider, *(each.licenses or []))
        if named
    }
    return {"due_at": now + SEARCH_EVERY, "credits": sorted(credits - {""})}


def _is_whole(hour: dict[str, Any]) -> bool:
    share = (hour.get("coverage") or {}).get("percentComplete")
    return not isinstance(share, int | float) or share >= 100 * COMPLETE_SHARE


def _fetch(api: Api, sensor: Row[Any]) -> dict[str, Any]:
    now, caller = datetime.now(UTC), Caller("ingest", (sensor.network,))
    end = min(sensor.read_from + WINDOW, now)
    if hours := list(filter(_is_whole, api.hours(sensor.id, sensor.read_from, end))):
        with transaction() as connection:
            reader = Reader(
                FileOptions(layout=LAYOUT, station=sensor.station),
                reference_celsius(connection, caller, [sensor.station]),
            )
            parsed = store(
                connection, caller, reader.read_all([read_document(to_json(hours), reader.recogniser())])
            )
        if parsed.rejected:
            log.warning("OpenAQ's sensor %s: %s", sensor.id, parsed.rejected[0].reason)
    return {
        "read_from": max(min(end, now - OVERLAP), sensor.read_from),
        "due_at": now + FOLLOW_EVERY * (end == now),
    }
