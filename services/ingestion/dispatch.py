"""What the scheduler does for ingestion: have each network's weather fetched when it is due."""

from datetime import timedelta

from sqlalchemy import func, select
from sqlalchemy.dialects.postgresql import insert

from services.ingestion.tables import weather_fetches
from shared.queues import send
from shared.settings import settings
from shared.storage.database import transaction
from shared.storage.tables import stations

WEATHER_TASK = "ingestion.weather"
RETRY_AFTER = timedelta(minutes=10)


def dispatch() -> None:
    if not settings().open_meteo:
        return
    retry_at = func.now() + RETRY_AFTER
    due = (
        insert(weather_fetches)
        .from_select(["network", "due_at"], select(stations.c.network, retry_at).distinct())
        .on_conflict_do_update(
            index_elements=["network"],
            set_={"due_at": retry_at},
            where=weather_fetches.c.due_at <= func.now(),
        )
    )
    with transaction() as connection:
        networks = connection.scalars(due.returning(weather_fetches.c.network)).all()
    for network in networks:
        send(WEATHER_TASK, network)
