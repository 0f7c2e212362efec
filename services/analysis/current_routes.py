"""The route for each station's newest hour."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from math import isnan
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field
from sqlalchemy import Connection

from shared.aqi.catalogue import STANDARDS, edition_at, hourly_index
from shared.aqi.ids import StandardId
from shared.aqi.reply import Observed, observed
from shared.aqi.standard import LOOKBACK_HOURS
from shared.readings.cube import Cube
from shared.readings.hourly import HOUR
from shared.readings.stations import Id, Station
from shared.readings.variables import POLLUTANTS, Variable
from shared.storage.database import transaction
from shared.storage.networks import find_stations, standard_of
from shared.storage.readings import fresh_since, load_hourly, recent_span
from shared.storage.tables import stations
from shared.web import formats
from shared.web.auth import Viewer
from shared.web.schemas import Body, Page, json_response

SHOWN_FOR = timedelta(hours=24)

router = APIRouter(prefix="/v1/current", tags=["indices"])


class CurrentQuery(Body):
    network: Id | None = Field(None, description="Default: the key's network, else `default`.")
    station: Id | None = None
    standard: StandardId | None = Field(None, description="Default: the network's.")
    format: formats.Format = None
    cursor: Id | None = None
    limit: int = Field(2500, ge=1, le=2500)


class Current(BaseModel):
    station: str
    time: datetime | None = Field(
        description="The start of its newest finished hour; null if that is over a day behind the others'."
    )
    stale: bool
    values: dict[Variable, float] = Field(description="Pollutants in µg/m³.", examples=[{"pm25": 31.5}])
    index: Observed | None
    advice: str | None


@router.get("", response_model=Page[Current], responses={200: {"content": formats.DOCUMENTED}})
def list_current(query: Annotated[CurrentQuery, Query()], request: Request, caller: Viewer) -> Response:
    """Each station's newest hour and its index, also as GeoJSON or as AirQualityObserved entities."""
    with transaction() as connection:
        network = caller.network_of(connection, query.station, query.network)
        wanted = stations.c.id == query.station if query.station else stations.c.id > (query.cursor or "")
        found = find_stations(connection, stations.c.network == network, wanted, limit=query.limit + 1)
        following, found = found[-2].id if len(found) > query.limit else None, found[: query.limit]
        newest = _newest(connection, found, query.standard or standard_of(connection, network))
    unknown: dict[str, Any] = {"time": None, "stale": True, "values": {}, "index": None, "advice": None}
    items: list[dict[str, Any]] = [
        {"station": station.id} | newest.get(station.id, unknown) for station in found
    ]
    match formats.chosen(query.format, request):
        case "geojson":
            reply = formats.features(
                (station, _flat(item)) for station, item in zip(found, items, strict=True)
            )
        case "ngsi-ld":
            entities = [
                _entity(station, item) for station, item in zip(found, items, strict=True) if item["time"]
            ]
            reply = json_response(entities, formats.NGSI_LD)
        case _:
            reply = json_response({"items": items, "next": following})
    return formats.with_next(reply, request, following)


def _newest(
    connection: Connection, chosen: Sequence[Station], standard: StandardId
) -> dict[str, dict[str, Any]]:
    if not (span := recent_span(connection, chosen, SHOWN_FOR + LOOKBACK_HOURS * HOUR)):
        return {}
    cube = Cube.from_hourly(load_hourly(connection, chosen, *span), chosen, *span)
    index, reported, newest = (
        hourly_index(standard, cube.select(POLLUTANTS).values, cube.times),
        cube.reported(),
        {},
    )
    for row in np.flatnonzero(reported[:, LOOKBACK_HOURS:].any(axis=1)):
        time = cube.time_at(hour := np.flatnonzero(reported[row])[-1])
        edition, value = edition_at(standard, time), index.value[row, hour]
        values = zip(cube.variables, cube.values[row, hour].round(2).tolist(), strict=True)
        newest[cube.stations[row].id] = {
            "time": time,
            "stale": time < fresh_since(),
            "values": {name: number for name, number in values if not isnan(number)},
            "index": observed(edition, *(array[row, hour].tolist() for array in index)),
            "advice": None if isnan(value) else STANDARDS[edition].category(value).advice,
        }
    return newest


def _flat(item: dict[str, Any]) -> dict[str, Any]:
    """Map layers style by top-level properties."""
    index = {
        name: (item["index"] or {}).get(name)
        for name in ("aqi", "category", "colour", "dominant", "standard")
    }
    return (
        {name: item[name] for name in ("station", "time", "stale", "advice")} | index | dict(item["values"])
    )


def _entity(station: Station, item: dict[str, Any]) -> dict[str, Any]:
    return formats.entity(
        "AirQualityObserved",
        station,
        "",
        item["values"],
        dateObserved=item["time"],
        airQualityIndex=item["index"]["aqi"],
        airQualityLevel=item["index"]["category"],
        stale=item["stale"],
    )
