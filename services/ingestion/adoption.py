"""Creating the stations that a file or a source describes, and fitting known ones to its rows."""

from collections.abc import Iterable, Sequence
from statistics import mode
from typing import Any

from sqlalchemy import Connection, select

from services.ingestion.registry import put_station
from shared.aqi.catalogue import STANDARDS
from shared.errors import ConflictError
from shared.layouts.summary import Adoption, FoundStation
from shared.readings.hourly import COMPLETE_SHARE
from shared.readings.stations import Station, StationDetails
from shared.readings.units import DEFAULT_REFERENCE_CELSIUS
from shared.storage.keys import Caller
from shared.storage.networks import among, find_stations
from shared.storage.tables import networks, readings, stations


def adopt(
    connection: Connection, caller: Caller, found: Sequence[FoundStation], network: str | None
) -> Adoption:
    ids = [each.id for each in found]
    known = {each.id: each for each in find_stations(connection, among(ids), caller.sees(stations.c.network))}
    created, adjusted, unknown = [], [], []
    for each in found:
        if each.id in known:
            if changes := _changes(connection, known[each.id], each):
                put_station(
                    connection,
                    caller,
                    each.id,
                    StationDetails(**known[each.id].model_dump(exclude={"id"}) | changes),
                )
                adjusted.append(each.id)
        elif caller.role == "admin" and each.latitude is not None and each.longitude is not None:
            defaults = {"name": each.id, "timezone": each.timezone or _zone_at(each.latitude, each.longitude)}
            details = defaults | each.model_dump(exclude={"id"}, exclude_none=True)
            put_station(
                connection, caller, each.id, StationDetails(**details, network=caller.network(network))
            )
            created.append(each.id)
        else:
            unknown.append(each.id)
    celsius = reference_celsius(connection, caller, ids)
    return Adoption(created=created, adjusted=adjusted, unknown=unknown, reference_celsius=celsius)


def reference_celsius(connection: Connection, caller: Caller, ids: Iterable[str]) -> float:
    """That of most of these stations' standards."""
    query = select(networks.c.standard).join(stations).where(among(ids), caller.sees(networks.c.id))
    return mode(
        [STANDARDS[name].reference_celsius for name in connection.scalars(query)]
        or [DEFAULT_REFERENCE_CELSIUS]
    )


def _zone_at(latitude: float, longitude: float) -> str:
    from tzfpy import get_tz

    return get_tz(longitude, latitude) or "UTC"


def _changes(connection: Connection, station: Station, found: FoundStation) -> dict[str, Any]:
    """Both settings apply to all of a station's readings, so they change only while it has none."""
    interval = found.interval_minutes or station.interval_minutes
    correction = (
        station.correction if found.correction is None or station.correction == "none" else found.correction
    )
    if (interval, correction) == (station.interval_minutes, station.correction):
        return {}
    if not connection.scalar(select(select(readings).where(readings.c.station == station.id).exists())):
        return {"interval_minutes": interval, "correction": correction}
    if correction != station.correction:
        raise ConflictError(
            f"these readings need the correction {correction}, but station {station.id!r} has readings with "
            f"{station.correction or 'no correction'}; use another station, or set its `correction` "
            f"to {correction} or none"
        )
    if interval * COMPLETE_SHARE > station.interval_minutes:
        raise ConflictError(
            f"these readings are {interval} minutes apart, so they would complete no hour at "
            f"station {station.id!r}; "
            f"set its `interval_minutes` from {station.interval_minutes} to {interval}"
        )
    return {}
