"""Routes for networks and stations."""

from io import BytesIO

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import select

from services.ingestion import registry
from services.ingestion.batches import CSV_CONTENT
from shared.aqi.ids import StandardId
from shared.readings.stations import Id, Station, StationDetails, stations_in
from shared.storage.database import transaction
from shared.storage.keys import Caller
from shared.storage.networks import find_stations
from shared.storage.tables import networks, stations
from shared.tables.containers import naming
from shared.web.auth import Admin, Viewer
from shared.web.schemas import Body, Page, PageSize, page_of

router = APIRouter(prefix="/v1", tags=["stations"])


class NetworkDetails(Body):
    standard: StandardId


class Network(NetworkDetails):
    id: str


@router.put("/networks/{network}", responses={201: {"model": Network}})
def put_network(network: Id, details: NetworkDetails, caller: Admin, response: Response) -> Network:
    with transaction() as connection:
        created = registry.put_network(connection, caller.network(network), details.standard)
    response.status_code = 201 if created else 200
    return Network(id=network, standard=details.standard)


@router.get("/networks")
def list_networks(caller: Viewer, cursor: Id | None = None, limit: PageSize = 1000) -> Page[Network]:
    query = (
        select(networks)
        .where(caller.sees(networks.c.id), networks.c.id > (cursor or ""))
        .order_by(networks.c.id)
    )
    with transaction() as connection:
        found = [Network(**row) for row in connection.execute(query.limit(limit + 1)).mappings()]
    return page_of(found, limit, lambda network: network.id)


@router.put("/stations/{station}", responses={201: {"model": Station}})
def put_station(station: Id, details: StationDetails, caller: Admin, response: Response) -> Station:
    """Create or change a station. A `network` that does not exist yet is created."""
    with transaction() as connection:
        stored, created = registry.put_station(connection, caller, station, details)
    response.status_code = 201 if created else 200
    return stored


@router.post("/stations", openapi_extra={"requestBody": {"required": True, "content": CSV_CONTENT}})
async def post_station_list(request: Request, caller: Admin, network: Id | None = None) -> Page[Station]:
    """Create or change the stations of a CSV file, all or none. `network` is for rows that name none."""
    return Page(items=await run_in_threadpool(_put_list, await request.body(), caller, network), next=None)


def _put_list(content: bytes, caller: Caller, network: str | None) -> list[Station]:
    with naming("the file"):
        listed = stations_in(BytesIO(content))
    usual = {"network": network} if network else {}
    with transaction() as connection:
        return [
            registry.put_station(
                connection,
                caller,
                each.id,
                StationDetails(**usual | each.model_dump(exclude={"id"}, exclude_unset=True)),
            )[0]
            for each in listed
        ]


@router.get("/stations/{station}")
def get_station(station: Id, caller: Viewer) -> Station:
    with transaction() as connection:
        return caller.station(connection, station)


@router.get("/stations")
def list_stations(
    caller: Viewer, network: Id | None = None, cursor: Id | None = None, limit: PageSize = 1000
) -> Page[Station]:
    conditions = [caller.sees(stations.c.network), stations.c.id > (cursor or "")]
    if network:
        conditions.append(stations.c.network == network)
    with transaction() as connection:
        return page_of(
            find_stations(connection, *conditions, limit=limit + 1), limit, lambda station: station.id
        )
