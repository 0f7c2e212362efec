"""Routes that connect a network to OpenAQ."""

from fastapi import APIRouter
from pydantic import BaseModel, Field
from sqlalchemy import Connection, case, delete, func, select
from sqlalchemy.dialects.postgresql import insert

from services.ingestion.openaq import Area
from services.ingestion.registry import create_network
from services.ingestion.tables import openaq_sensors, openaq_sources
from shared.errors import ConflictError, NotFoundError
from shared.readings.stations import Id
from shared.settings import settings
from shared.storage.database import transaction
from shared.web.auth import Admin, Reader

router = APIRouter(prefix="/v1/openaq", tags=["OpenAQ"])


class Connector(BaseModel):
    network: str
    area: Area
    stations: int
    backfilled: float = Field(description="The share of the history that has been fetched.")
    credits: list[str] = Field(description="The providers and licences to name beside the data.")
    error: str | None = Field(description="Why the last request failed.")


def _connector(connection: Connection, network: str) -> Connector:
    if not (
        source := connection.execute(
            select(openaq_sources).where(openaq_sources.c.network == network)
        ).first()
    ):
        raise NotFoundError(f"network {network!r} is not connected to OpenAQ")
    sensors = openaq_sensors.c
    fetched = func.extract("epoch", sensors.read_from - sensors.first) / func.extract(
        "epoch", func.now() - sensors.first
    )
    count, share = connection.execute(
        select(
            func.count(sensors.station.distinct()),
            func.avg(case((sensors.due_at > func.now(), 1), else_=fetched)),
        ).where(sensors.network == network)
    ).one()
    return Connector(
        network=network,
        area=source.area,
        stations=count,
        backfilled=share or 0,
        credits=source.credits or [],
        error=source.error,
    )


@router.put("")
def connect_openaq(area: Area, caller: Admin, network: Id | None = None) -> Connector:
    """Find the stations in the area, fetch their history, and follow them."""
    if not settings().openaq_key:
        raise ConflictError("set HAZECAST_OPENAQ_KEY on the server to your OpenAQ key, and start it again")
    network = caller.network(network)
    own = openaq_sources.c.network == network
    with transaction() as connection:
        create_network(connection, network)
        connection.execute(delete(openaq_sources).where(own, openaq_sources.c.area != area.model_dump()))
        statement = insert(openaq_sources).values(network=network, area=area.model_dump())
        connection.execute(
            statement.on_conflict_do_update(
                index_elements=["network"], set_={"due_at": func.now(), "error": None}
            )
        )
        return _connector(connection, network)


@router.get("")
def get_openaq(caller: Reader, network: Id | None = None) -> Connector:
    with transaction() as connection:
        return _connector(connection, caller.network(network))


@router.delete("", status_code=204)
def disconnect_openaq(caller: Admin, network: Id | None = None) -> None:
    """The stations and their readings stay."""
    with transaction() as connection:
        network = _connector(connection, caller.network(network)).network
        connection.execute(delete(openaq_sources).where(openaq_sources.c.network == network))
