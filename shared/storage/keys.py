"""Who an API key belongs to. Only a key's digest is stored."""

from hashlib import sha256
from typing import Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, select, true

from shared.errors import InputError, NotFoundError
from shared.readings.stations import DEFAULT_NETWORK, Station
from shared.storage.networks import find_stations, standard_of
from shared.storage.tables import api_keys, stations

Role = Literal["admin", "ingest", "read"]


class Caller(NamedTuple):
    """To a key that is limited to a network, no other network exists."""

    role: Literal[Role, "public"]  # `public`: without a key
    limited_to: tuple[str, ...] | None  # the first is its default
    key: int | None = None

    def sees(self, network: ColumnElement[str], only: str | None = None) -> ColumnElement[bool]:
        if only:
            return network == self.network(only)
        return true() if self.limited_to is None else network.in_(self.limited_to)

    def may_see(self, network: str) -> bool:
        return self.limited_to is None or network in self.limited_to

    def network(self, named: str | None) -> str:
        if named and not self.may_see(named):
            raise NotFoundError(f"unknown network {named!r}")
        return named or (self.limited_to[0] if self.limited_to else DEFAULT_NETWORK)

    def network_of(self, connection: Connection, station: str | None, named: str | None) -> str:
        """The existing network that a request means by a station, a network, both or neither."""
        network = self.station(connection, station).network if station else self.network(named)
        if named not in (None, network):
            raise InputError(f"station: {station!r} is not in network {named!r}")
        standard_of(connection, network)
        return network

    def station(self, connection: Connection, station: str) -> Station:
        found = find_stations(connection, stations.c.id == station, self.sees(stations.c.network))
        if not found:
            raise NotFoundError(f"unknown station {station!r}")
        return found[0]


def digest(key: str) -> bytes:
    """Generated keys hold 256 random bits, so a slow hash would add nothing."""
    return sha256(key.encode()).digest()


def caller_with(connection: Connection, key: str) -> Caller | None:
    query = select(*api_keys.c["id", "role", "network"]).where(
        api_keys.c.digest == digest(key), api_keys.c.revoked_at.is_(None), api_keys.c.link_until.is_(None)
    )
    row = connection.execute(query).first()
    return Caller(row.role, (row.network,) if row.network else None, row.id) if row else None
