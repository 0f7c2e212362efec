"""What the scheduler does for ingestion: have outside services asked when that is due."""

from datetime import timedelta

from sqlalchemy import Insert, func, literal, or_, select
from sqlalchemy.dialects.postgresql import insert

from services.ingestion.tables import openaq_sensors, openaq_sources, pauses, weather_fetches
from shared.queues import send
from shared.settings import settings
from shared.storage.database import transaction
from shared.storage.tables import stations

WEATHER_TASK = "ingestion.weather"
OPENAQ = "ingestion.openaq"
# A task that has not reported back by then is taken to be lost.
_RETRY_AT = func.now() + timedelta(minutes=10)


def dispatch() -> None:
    if settings().open_meteo:
        for network in _claimed(_weather_due()):
            send(WEATHER_TASK, network)
    if settings().openaq_key and _claimed(_openaq_due()):
        send(OPENAQ)


def _claimed(claim: Insert) -> list[str]:
    with transaction() as connection:
        return list(connection.scalars(claim.returning(*claim.table.primary_key)))


def _weather_due() -> Insert:
    networks = select(stations.c.network, _RETRY_AT).distinct()
    return (
        insert(weather_fetches)
        .from_select(["network", "due_at"], networks)
        .on_conflict_do_update(
            index_elements=["network"],
            set_={"due_at": _RETRY_AT},
            where=weather_fetches.c.due_at <= func.now(),
        )
    )


def _openaq_due() -> Insert:
    due = or_(
        *(
            select(table).where(table.c.due_at <= func.now()).exists()
            for table in (openaq_sources, openaq_sensors)
        )
    )
    return (
        insert(pauses)
        .from_select(["name", "until"], select(literal(OPENAQ), _RETRY_AT).where(due))
        .on_conflict_do_update(
            index_elements=["name"], set_={"until": _RETRY_AT}, where=pauses.c.until <= func.now()
        )
    )
