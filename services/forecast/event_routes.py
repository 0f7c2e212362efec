"""The route that streams new forecasts as server-sent events."""

import asyncio
from collections.abc import AsyncIterator
from datetime import datetime
from time import monotonic
from typing import Annotated, NamedTuple

from fastapi import APIRouter, Depends, Header
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic_core import to_json
from sqlalchemy import func, select

from shared.readings.stations import Id
from shared.storage.database import transaction
from shared.storage.forecasts import Stored, issued_after
from shared.storage.tables import serving
from shared.web.auth import Reader
from shared.web.schemas import Instant

POLL_SECONDS = 1
# Clients reconnect by themselves, and their key is checked again.
STREAM_SECONDS = 600

router = APIRouter(prefix="/v1/forecast-events", tags=["forecasts"])


class Subscription(NamedTuple):
    network: str
    station: str | None
    mark: datetime


def _subscription(
    caller: Reader,
    network: Id | None = None,
    station: Id | None = None,
    last_event_id: Annotated[Instant | None, Header(description="Go on after this event.")] = None,
) -> Subscription:
    with transaction() as connection:
        network = caller.network_of(connection, station, network)
        # From the last finished issue, as one in progress may have stamped its first forecasts already.
        last = select(serving.c.issued_at).where(serving.c.network == network).scalar_subquery()
        return Subscription(
            network,
            station,
            last_event_id or connection.execute(select(func.coalesce(last, func.now()))).scalar_one(),
        )


def _news(subscription: Subscription, mark: datetime) -> tuple[list[Stored], datetime]:
    with transaction() as connection:
        issued = connection.scalar(
            select(serving.c.issued_at).where(serving.c.network == subscription.network)
        )
        if not issued or issued <= mark:
            return [], mark
        found = issued_after(connection, subscription.network, subscription.station, mark)
    return found, found[-1].issued_at if found else issued


@router.get("", response_class=EventSourceResponse)
async def stream_forecasts(
    subscription: Annotated[Subscription, Depends(_subscription)],
) -> AsyncIterator[ServerSentEvent]:
    """A `forecast.issued` event for each station's new forecast, unless it is stale."""
    mark, deadline = subscription.mark, monotonic() + STREAM_SECONDS
    yield ServerSentEvent(comment="listening", id=mark.isoformat(), retry=1000)
    while monotonic() < deadline:
        found, mark = await run_in_threadpool(_news, subscription, mark)
        for stored in found:
            if not stored.stale:
                data = to_json(stored.reply(), inf_nan_mode="null").decode()
                yield ServerSentEvent(event="forecast.issued", id=stored.issued_at.isoformat(), raw_data=data)
        await asyncio.sleep(0 if found else POLL_SECONDS)
