"""What the scheduler does for forecasts: relay the outbox to the queue until each event is handled."""

from datetime import timedelta

from sqlalchemy import func, or_, update

from shared.queues import send
from shared.storage.database import transaction
from shared.storage.tables import outbox

ISSUE_TASK = "forecast.issue"
RESEND_AFTER = timedelta(seconds=15)


def dispatch() -> None:
    due = update(outbox).where(
        outbox.c.due_at <= func.now(),
        or_(outbox.c.sent_at.is_(None), outbox.c.sent_at < func.now() - RESEND_AFTER),
    )
    with transaction() as connection:
        networks = set(connection.scalars(due.values(sent_at=func.now()).returning(outbox.c.network)))
    for network in networks:
        send(ISSUE_TASK, network)
