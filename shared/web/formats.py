"""Replies as GeoJSON and as NGSI-LD entities of the FIWARE Smart Data Models."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import Request, Response
from pydantic import Field

from shared.readings.stations import Station
from shared.web.schemas import json_response

Format = Annotated[
    Literal["json", "geojson", "ngsi-ld"] | None,
    Field(description="Default: by the Accept header, else `json`."),
]
GEOJSON, NGSI_LD = "application/geo+json", "application/ld+json"
DOCUMENTED: dict[str, Any] = {GEOJSON: {"schema": {"type": "object"}}, NGSI_LD: {"schema": {"type": "array"}}}
_CONTEXT = ["https://raw.githubusercontent.com/smart-data-models/dataModel.Environment/master/context.jsonld"]
# Each variable's attribute, UN/CEFACT unit code and factor.
_ATTRIBUTES = {
    **{name: (name, "GQ", 1.0) for name in ("pm25", "pm10", "no2", "co", "o3", "so2")},
    "temperature": ("temperature", "CEL", 1),
    "humidity": ("relativeHumidity", None, 0.01),
    "pressure": ("pressure", "A97", 1),
    "wind_speed": ("windSpeed", "MTS", 1),
    "precipitation": ("precipitation", "MMT", 1),
}


def chosen(asked: Format, request: Request) -> str:
    accept = request.headers.get("accept", "")
    return asked or ("geojson" if GEOJSON in accept else "ngsi-ld" if NGSI_LD in accept else "json")


def _point(station: Station) -> dict[str, Any]:
    return {"type": "Point", "coordinates": [station.longitude, station.latitude]}


def features(items: Iterable[tuple[Station, Mapping[str, Any]]]) -> Response:
    found = [
        {
            "type": "Feature",
            "id": station.id,
            "geometry": _point(station),
            "properties": {"name": station.name, **item},
        }
        for station, item in items
    ]
    return json_response({"type": "FeatureCollection", "features": found}, GEOJSON)


def entity(
    kind: str, station: Station, suffix: str, values: Mapping[str, float | None], **others: object
) -> dict[str, Any]:
    """Brokers refuse nulls, so what is unknown is left out."""
    found: dict[str, Any] = {
        "id": f"urn:ngsi-ld:{kind}:{quote(station.id, safe='')}{suffix}",
        "type": kind,
        "location": {"type": "GeoProperty", "value": _point(station)},
    }
    for name, value in ({"name": station.name} | others).items():
        if isinstance(value, datetime):
            found[name] = {
                "type": "Property",
                "value": {"@type": "DateTime", "@value": value},
            }
        elif value is not None:
            found[name] = {"type": "Property", "value": value}
    for name, (attribute, unit, factor) in _ATTRIBUTES.items():
        if (number := values.get(name)) is not None:
            scaled = round(number * factor, 4)
            found[attribute] = (
                {"type": "Property", "value": scaled, "unitCode": unit}
                if unit
                else {"type": "Property", "value": min(scaled, 1)}
            )
    return found | {"@context": _CONTEXT}


def with_next(reply: Response, request: Request, cursor: str | None) -> Response:
    """For formats that have no place of their own for the next page."""
    if cursor:
        reply.headers["Link"] = f'<?{request.url.include_query_params(cursor=cursor).query}>; rel="next"'
    return reply
