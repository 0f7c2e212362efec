"""Routes that draw on all of a network's stations."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Field
from pydantic_core import to_json

from services.forecast import exchange
from services.forecast.station_routes import OTHER_FORMATS, Choice, Shape
from shared.errors import NotFoundError
from shared.modelling.interpolation import MAX_DISTANCE_KM, NEAREST, interpolate
from shared.modelling.model import QUANTILES
from shared.modelling.outlook import Outlook
from shared.readings.geography import distances_km, positions_of
from shared.readings.stations import Id
from shared.readings.variables import POLLUTANTS
from shared.storage.database import transaction
from shared.storage.forecasts import Stored, load, newest_of_each
from shared.storage.networks import among, find_stations, standard_of
from shared.storage.tables import stations
from shared.web import formats
from shared.web.auth import Viewer
from shared.web.forecast_schemas import Forecast, PointForecast
from shared.web.schemas import Page, json_response

STATIONS_PER_CSV_CHUNK = 200

router = APIRouter(prefix="/v1", tags=["forecasts"])


class NetworkQuery(Shape):
    network: Id | None = Field(None, description="Default: the key's network, else `default`.")
    cursor: Id | None = None
    limit: int = Field(2500, ge=1, le=2500)


class PointQuery(Choice):
    latitude: float = Field(ge=-90, le=90)
    longitude: float = Field(ge=-180, le=180)
    network: Id | None = Field(None, description="Default: that of the nearest station.")


def _after(cursor: str | None, count: int, network: str, query: Choice) -> list[Stored]:
    with transaction() as connection:
        standard_of(connection, network)
        newest = newest_of_each(network, query.version, stations.c.id > (cursor or ""))
        return load(connection, newest.limit(count), query.standard)


@router.get("/forecasts", response_model=Page[Forecast], responses=OTHER_FORMATS)
def list_forecasts(query: Annotated[NetworkQuery, Query()], request: Request, caller: Viewer) -> Response:
    """Every station's newest forecast. With `Accept: text/csv`, all in one stream, a row for each hour."""
    network, form = caller.network(query.network), query.form(request)
    found = _after(query.cursor, STATIONS_PER_CSV_CHUNK if form == "csv" else query.limit + 1, network, query)
    if form == "csv":
        return StreamingResponse(_csv_chunks(found, network, query), media_type="text/csv")
    following, found = found[-2].station if len(found) > query.limit else None, found[: query.limit]
    if form != "json":
        return formats.with_next(exchange.on_a_map(found, query.leads, form), request, following)
    # A station at a time: as Python objects, a country's hours would take a gigabyte.
    items = b",".join(json_response(stored.reply(query.leads)).body for stored in found)
    return Response(b'{"items":[%b],"next":%b}' % (items, to_json(following)), media_type="application/json")


def _csv_chunks(found: list[Stored], network: str, query: NetworkQuery) -> Iterator[str]:
    header = True
    while found:
        yield exchange.as_csv(found, query.leads, header=header)
        found, header = _after(found[-1].station, STATIONS_PER_CSV_CHUNK, network, query), False


@router.get("/point-forecast", response_model=PointForecast)
def get_point_forecast(query: Annotated[PointQuery, Query()], caller: Viewer) -> Response:
    """For any place within 50 km of a station, from the nearest stations' forecasts."""
    within = [stations.c.network == query.network] if query.network else []
    with transaction() as connection:
        known = find_stations(connection, caller.sees(stations.c.network), *within)
        place = np.array([[query.latitude, query.longitude]])
        away = dict(zip(known, distances_km(place, positions_of(known))[0].tolist(), strict=True))
        near = sorted(
            (station for station in known if away[station] <= MAX_DISTANCE_KM), key=away.__getitem__
        )
        distances = {station.id: away[station] for station in near[: 4 * NEAREST]}
        newest = newest_of_each(near[0].network if near else "", query.version, among(distances))
        found = load(connection, newest, None)
    if not found:
        raise NotFoundError(f"no station within {MAX_DISTANCE_KM} km of that place has a forecast")
    # Silent stations count only where all are silent.
    best = max((stored.origin, not stored.stale) for stored in found)
    usable = (stored for stored in found if (stored.origin, not stored.stale) == best)
    sources = sorted(usable, key=lambda stored: distances[stored.station])[:NEAREST]
    outlook = _between(
        [each.outlook for each in sources], np.array([distances[each.station] for each in sources])
    )
    reply = sources[0]._replace(outlook=outlook.in_standard(query.standard, sources[0].origin)).reply()
    reply |= {
        "latitude": query.latitude,
        "longitude": query.longitude,
        "sources": [
            {"station": each.station, "distance_km": round(distances[each.station], 2)} for each in sources
        ],
    }
    return json_response({name: reply[name] for name in PointForecast.model_fields})


def _between(outlooks: list[Outlook], distances: np.typing.NDArray[np.float64]) -> Outlook:
    quantiles = interpolate(np.stack([each.by_pollutant() for each in outlooks]), distances)
    # An observation is a forecast whose quantiles are all the same.
    observed = np.stack([each.recent for each in outlooks])[..., None].repeat(len(QUANTILES), axis=-1)
    recent = interpolate(observed, distances)[..., len(QUANTILES) // 2]
    blended = Outlook.of(POLLUTANTS, quantiles.astype(np.float32), recent, outlooks[0].standard)
    return replace(blended, weather_hours=outlooks[0].weather_hours)
