"""Looking up networks and stations."""

from collections.abc import Iterable

from sqlalchemy import ColumnElement, Connection, Table, Text, any_, literal, select
from sqlalchemy.dialects.postgresql import ARRAY

from shared.aqi.ids import StandardId
from shared.errors import NotFoundError
from shared.readings.stations import Station
from shared.storage.tables import networks, stations


def standard_of(connection: Connection, network: str) -> StandardId:
    standard: StandardId | None = connection.scalar(
        select(networks.c.standard).where(networks.c.id == network)
    )
    if standard is None:
        raise NotFoundError(f"unknown network {network!r}")
    return standard


def find_stations(
    connection: Connection, *conditions: ColumnElement[bool], limit: int | None = None
) -> list[Station]:
    rows = connection.execute(select(stations).where(*conditions).order_by(stations.c.id).limit(limit))
    return [Station.model_validate(dict(row)) for row in rows.mappings()]


def stations_of(connection: Connection, network: str) -> list[Station]:
    return find_stations(connection, stations.c.network == network)


def among(ids: Iterable[str]) -> ColumnElement[bool]:
    return stations.c.id == any_(literal(list(ids), ARRAY(Text)))


def at_stations(table: Table, chosen: Iterable[Station]) -> ColumnElement[bool]:
    return table.c.station == any_(literal([station.id for station in chosen], ARRAY(Text)))
