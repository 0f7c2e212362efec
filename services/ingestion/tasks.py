"""The Celery tasks of the ingestion queue: fetch a network's weather, and readings from OpenAQ."""

import logging
from datetime import UTC, datetime, timedelta
from typing import Any

from celery import shared_task
from sqlalchemy import select, update

from services.ingestion import open_meteo, openaq_sync
from services.ingestion.covariate_writer import store_covariates
from services.ingestion.dispatch import OPENAQ, WEATHER_TASK
from services.ingestion.tables import weather_fetches
from shared.errors import UnavailableError
from shared.modelling.dataset import MAX_HISTORY
from shared.readings.geography import centre_of
from shared.storage.database import transaction
from shared.storage.networks import stations_of
from shared.storage.readings import first_time

# The global weather models run four times a day.
FETCH_EVERY = timedelta(hours=6)

log = logging.getLogger(__name__)


@shared_task(name=OPENAQ)
def fetch_openaq() -> None:
    openaq_sync.take_turn()


@shared_task(name=WEATHER_TASK)
def fetch_weather(network: str) -> None:
    own = weather_fetches.c.network == network
    with transaction() as connection:
        if not (stations := stations_of(connection, network)):
            return
        backfilled_from = connection.scalar(select(weather_fetches.c.backfilled_from).where(own))
        oldest = first_time(connection, stations)
    place, now = centre_of(stations), datetime.now(UTC)
    changes: dict[str, Any] = {"due_at": now + FETCH_EVERY, "error": None}
    try:
        forecast = open_meteo.fetch_forecast(place)
        with transaction() as connection:
            store_covariates(connection, network, forecast)
        first = max(oldest or now, now - MAX_HISTORY)
        if first < (last := backfilled_from or now - open_meteo.RECENT):
            past = open_meteo.fetch_past(place, first.date(), last.date())
            with transaction() as connection:
                store_covariates(connection, network, past)
            changes["backfilled_from"] = first
    except UnavailableError as error:
        log.warning("no weather for network %r: %s", network, error)
        changes = {"error": str(error)}
    with transaction() as connection:
        connection.execute(update(weather_fetches).where(own).values(changes))
