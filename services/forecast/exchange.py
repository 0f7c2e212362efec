"""Stored forecasts in the formats of other systems: CSV, GeoJSON and NGSI-LD."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl
from fastapi import Response

from shared.modelling.model import QUANTILES
from shared.readings.hourly import HOUR
from shared.readings.stations import Station
from shared.readings.table import TIME_FORMAT
from shared.readings.variables import POLLUTANTS
from shared.storage.database import transaction
from shared.storage.forecasts import Stored
from shared.storage.networks import among, find_stations
from shared.web import formats
from shared.web.schemas import json_response


def as_csv(found: Sequence[Stored], leads: slice, *, header: bool) -> str:
    rows = pl.DataFrame([row for stored in found for row in _rows(stored, leads)], infer_schema_length=None)
    return rows.write_csv(include_header=header, datetime_format=TIME_FORMAT)


def _rows(stored: Stored, leads: slice) -> Iterator[dict[str, Any]]:
    heading = {"station": stored.station, "origin": stored.origin, "stale": stored.stale}
    heading |= {
        "model": stored.name,
        "version": stored.version,
        "weather": stored.outlook.weather()["status"],
    }
    for hour in stored.outlook.hours(stored.origin, leads):
        yield (
            heading
            | {name: hour[name] for name in ("time", "lead")}
            | {
                f"{name}_{level}": hour[name] and hour[name][level]
                for name in POLLUTANTS
                for level in QUANTILES
            }
            | {f"aqi_{name}": hour["aqi"][name] for name in ("value", "q10", "q90", "category", "dominant")}
        )


def on_a_map(found: Sequence[Stored], leads: slice, form: str) -> Response:
    with transaction() as connection:
        places = {
            station.id: station
            for station in find_stations(connection, among(each.station for each in found))
        }
    if form == "geojson":
        return formats.features((places[stored.station], stored.reply(leads)) for stored in found)
    entities = [entity for stored in found for entity in _entities(places[stored.station], stored, leads)]
    return json_response(entities, formats.NGSI_LD)


def _entities(station: Station, stored: Stored, leads: slice) -> Iterator[dict[str, Any]]:
    """The model has neither CO nor intervals."""
    for hour in stored.outlook.hours(stored.origin, leads):
        yield formats.entity(
            "AirQualityForecast",
            station,
            f":{hour['time']:%Y-%m-%dT%H}",
            {name: hour[name]["q50"] for name in POLLUTANTS if hour[name] and name != "co"},
            dateIssued=stored.issued_at,
            validFrom=hour["time"],
            validTo=hour["time"] + HOUR,
            airQualityIndex=hour["aqi"]["value"],
            airQualityLevel=hour["aqi"]["category"],
            stale=stored.stale,
        )
