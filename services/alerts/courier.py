"""Sending one endpoint's messages in order. One worker at a time holds its turn."""

from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from random import uniform
from typing import Any

from pydantic_core import from_json
from sqlalchemy import Connection, Row, func, select, update

from services.alerts import chat, webhooks
from services.alerts.endpoints import FORECAST_ISSUED
from services.alerts.guard import guarded
from services.alerts.tables import deliveries, endpoints
from services.alerts.webhooks import Attempt
from shared.storage.database import transaction

WEBHOOK_LEASE, CHAT_LEASE = timedelta(seconds=webhooks.TIMEOUT_SECONDS + 10), timedelta(minutes=2)
FIRST_RETRY, LONGEST_WAIT, GIVE_UP_AFTER = timedelta(seconds=2), timedelta(hours=2), timedelta(days=4)
KEEP_ALERTS, KEEP_FORECASTS = timedelta(days=90), timedelta(days=1)
LOGGED_ATTEMPTS = 20


def take_turn(endpoint_id: int, turn: int) -> None:
    own = update(endpoints).where(endpoints.c.id == endpoint_id)
    waiting = select(deliveries).where(deliveries.c.endpoint == endpoint_id, deliveries.c.state == "pending")
    while True:
        with transaction() as connection:
            # Of two tasks for one turn, the second finds that it has passed.
            taking = own.where(endpoints.c.turn == turn).values(turn=(turn := turn + 1))
            if not (endpoint := connection.execute(taking.returning(endpoints)).first()):
                return
            head = connection.execute(waiting.order_by(deliveries.c.id).limit(1)).first()
            if not head or not endpoint.enabled:
                connection.execute(own.values(busy_until=func.now()))
                return
            lease = WEBHOOK_LEASE if endpoint.secret else CHAT_LEASE
            connection.execute(own.values(busy_until=func.now() + lease))
        attempt = _attempt(endpoint, head)
        with transaction() as connection:
            connection.execute(select(endpoints.c.id).where(endpoints.c.id == endpoint_id).with_for_update())
            state = _record(connection, head, attempt)
            if attempt.status == HTTPStatus.GONE:
                connection.execute(own.values(enabled=False))
            if state == "pending":
                wait = min(FIRST_RETRY * 2 ** min(head.attempts, 20), LONGEST_WAIT) * uniform(0.9, 1.1)
                pause = min(attempt.retry_after, LONGEST_WAIT)
                times = {"due_at": func.now() + wait, "busy_until": func.now() + pause}
                connection.execute(own.where(endpoints.c.turn == turn).values(times))
                return


def _attempt(endpoint: Row[Any], delivery: Row[Any]) -> Attempt:
    with guarded() as refusals:
        if endpoint.secret:
            attempt = webhooks.send(endpoint.url, endpoint.secret, delivery.message, delivery.body)
        else:
            data = from_json(delivery.body)["data"]
            parts = filter(None, (data.get(name) for name in ("description", "advice", "note")))
            attempt = chat.send(endpoint.url, data["headline"], "\n\n".join(parts))
    return Attempt(refusals[0]) if refusals and attempt.error and not attempt.status else attempt


def _record(connection: Connection, delivery: Row[Any], attempt: Attempt) -> str:
    now = datetime.now(UTC)
    state = "pending" if now - delivery.created_at < GIVE_UP_AFTER else "failed"
    state = state if attempt.error else "delivered"
    entry = {"time": now.isoformat(), "status": attempt.status, "error": attempt.error}
    keep = KEEP_FORECASTS if delivery.type == FORECAST_ISSUED else KEEP_ALERTS
    changes = {
        "state": state,
        "attempts": delivery.attempts + 1,
        "log": [*delivery.log, entry][-LOGGED_ATTEMPTS:],
        "kept_until": None if state == "pending" else now + keep,
    }
    unfinished = update(deliveries).where(deliveries.c.id == delivery.id, deliveries.c.state == "pending")
    connection.execute(unfinished.values(changes))
    return state
