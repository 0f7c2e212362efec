"""The server at HAZECAST_URL, as several commands use it."""

import time
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from hazecast_client import Client
from hazecast_client.client import POLL_SECONDS
from shared.errors import NotFoundError
from shared.settings import settings

if TYPE_CHECKING:
    from shared.readings.stations import Station


def connect() -> Client:
    return Client(settings().url, settings().secret("key"))


def call(method: str, path: str, **options: Any) -> Any:
    return connect().call(method, path, **options)


def put_stations(client: Client, stations: Iterable[Station], network: str | None = None) -> None:
    for station in stations:
        details = station.model_dump(mode="json", exclude={"id"}, exclude_unset=True)
        client.put_station(station.id, **details | ({"network": network} if network else {}))


def first_forecast(client: Client, network: str, version: int | None) -> Any:
    """Waits for it, as it is issued moments after the readings or the model arrive."""
    deadline, query = time.monotonic() + 120, {"network": network, "version": version, "limit": 1}
    while not (found := client.call("GET", "/v1/forecasts", params=query)["items"]):
        if time.monotonic() > deadline:
            raise NotFoundError(f"network {network!r} has no forecast yet")
        time.sleep(POLL_SECONDS)
    return found[0]
