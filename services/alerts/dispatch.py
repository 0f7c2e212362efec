"""What the scheduler does for alerts: hand each endpoint with a message due to a worker."""

from datetime import timedelta

from sqlalchemy import delete, func, select, update

from services.alerts.tables import deliveries, endpoints
from shared.queues import send
from shared.storage.database import transaction

DELIVER_TASK = "alerts.deliver"
RESEND_AFTER = timedelta(seconds=10)


def dispatch() -> None:
    waiting = select(deliveries.c.endpoint).where(deliveries.c.state == "pending")
    due = select(endpoints.c.id).where(
        endpoints.c.enabled,
        endpoints.c.due_at <= func.now(),
        endpoints.c.busy_until <= func.now(),
        waiting.where(deliveries.c.endpoint == endpoints.c.id).exists(),
    )
    claim = update(endpoints).where(endpoints.c.id.in_(due.with_for_update(skip_locked=True).correlate(None)))
    with transaction() as connection:
        claim = claim.values(busy_until=func.now() + RESEND_AFTER)
        turns = connection.execute(claim.returning(endpoints.c.id, endpoints.c.turn)).all()
        connection.execute(delete(deliveries).where(deliveries.c.kept_until < func.now()))
    for endpoint, turn in turns:
        send(DELIVER_TASK, endpoint, turn)
