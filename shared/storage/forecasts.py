"""Finding stored forecasts, and wording what they have in common."""

from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, func, or_, select, true

from shared.aqi.ids import StandardId
from shared.modelling.outlook import Outlook
from shared.storage.readings import fresh_since
from shared.storage.tables import forecasts, models, stations


class Stored(NamedTuple):
    station: str
    origin: datetime
    issued_at: datetime
    last_observed: datetime | None
    name: str
    version: int
    outlook: Outlook

    @property
    def stale(self) -> bool:
        return self.stale_at(None)

    def stale_at(self, time: datetime | None) -> bool:
        return self.last_observed is None or self.last_observed < fresh_since(time)

    def heading(self) -> dict[str, Any]:
        return {
            "station": self.station,
            "origin": self.origin,
            "issued_at": self.issued_at,
            "last_observed": self.last_observed,
            "stale": self.stale,
            "standard": self.outlook.standard,
            "model": {"name": self.name, "version": self.version},
            "weather": self.outlook.weather(),
        }

    def reply(self, leads: slice = slice(None)) -> dict[str, Any]:
        return self.heading() | {"hours": self.outlook.hours(self.origin, leads)}


def forecasts_of(network: str, version: int | None) -> Select[Any]:
    """By that version, else those that were served. A station that has moved leaves its old ones behind."""
    columns = forecasts.c["station", "origin", "issued_at", "last_observed"]
    return (
        select(*columns, func.coalesce(models.c.name, "baseline"), forecasts.c.version, forecasts.c.packed)
        .outerjoin_from(forecasts, models, forecasts.c.version == models.c.version)
        .where(or_(models.c.network == network, models.c.network.is_(None)))
        .where(forecasts.c.live if version is None else forecasts.c.version == version)
    )


def newest_of_each(network: str, version: int | None, *conditions: ColumnElement[bool]) -> Select[Any]:
    """For the network's stations that meet the conditions, in order."""
    own = forecasts_of(network, version).where(forecasts.c.station == stations.c.id)
    newest = own.order_by(forecasts.c.origin.desc()).limit(1).lateral()
    query = select(newest).select_from(stations).join(newest, true())
    return query.where(stations.c.network == network, *conditions).order_by(stations.c.id)


def load(connection: Connection, query: Select[Any], standard: StandardId | None) -> list[Stored]:
    return [
        Stored._make([*row[:-1], Outlook.from_bytes(row.packed).in_standard(standard, row.origin)])
        for row in connection.execute(query)
    ]


def issued_after(connection: Connection, network: str, station: str | None, mark: datetime) -> list[Stored]:
    """The next few that were served after the mark, in order. Those of an archive are left out."""
    own = select(stations.c.id).where(
        stations.c.network == network, *([stations.c.id == station] if station else [])
    )
    query = forecasts_of(network, None).where(
        forecasts.c.station.in_(own), forecasts.c.origin >= fresh_since(), forecasts.c.issued_at > mark
    )
    return load(connection, query.order_by(forecasts.c.issued_at).fetch(200, with_ties=True), None)
