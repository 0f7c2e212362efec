"""Writing networks and stations."""

from sqlalchemy import Connection, update
from sqlalchemy.dialects.postgresql import insert

from shared.aqi.ids import DEFAULT_STANDARD, StandardId
from shared.errors import ConflictError
from shared.readings.stations import Station, StationDetails
from shared.storage.database import lock
from shared.storage.keys import Caller
from shared.storage.networks import find_stations
from shared.storage.outbox import announce
from shared.storage.tables import networks, stations


def create_network(connection: Connection, network: str, standard: StandardId = DEFAULT_STANDARD) -> bool:
    statement = insert(networks).values(id=network, standard=standard).on_conflict_do_nothing()
    return connection.scalar(statement.returning(networks.c.id)) is not None


def put_network(connection: Connection, network: str, standard: StandardId) -> bool:
    """Returns whether it is new."""
    if create_network(connection, network, standard):
        return True
    connection.execute(update(networks).where(networks.c.id == network).values(standard=standard))
    announce(connection, network, "forecast")
    return False


def put_station(
    connection: Connection, caller: Caller, station_id: str, details: StationDetails
) -> tuple[Station, bool]:
    """Returns the station and whether it is new. An optional field that is left out keeps its value."""
    lock(connection, "stations")
    before = next(iter(find_stations(connection, stations.c.id == station_id)), None)
    if before and not caller.may_see(before.network):
        raise ConflictError(f"the id {station_id!r} is taken")
    kept = before.model_dump() if before else {"id": station_id, "network": caller.network(None)}
    station = Station.model_validate(kept | details.model_dump(exclude_unset=True))
    network = caller.network(station.network)
    for other in find_stations(
        connection, stations.c.network == network, stations.c.id != station_id, limit=1
    ):
        if other.hour_offset_minutes != station.hour_offset_minutes:
            raise ConflictError(
                f"timezone: clock hours in {station.timezone} begin at other minutes than in network "
                f"{network!r} ({other.timezone}); name another `network` for this station"
            )
    create_network(connection, network)
    row = station.model_dump()
    connection.execute(insert(stations).values(row).on_conflict_do_update(index_elements=["id"], set_=row))
    if before is None or before.model_dump() != row:
        for changed in {network, before.network if before else network}:
            announce(connection, changed, "forecast")
    return station, before is None
