"""Events between services. Each is written with its cause, and sent again until it has been handled."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, Literal

from sqlalchemy import BigInteger, Connection, Row, any_, delete, func, insert, literal, or_, select, update
from sqlalchemy.dialects.postgresql import ARRAY

from shared.queues import send
from shared.storage.database import lock, transaction
from shared.storage.tables import outbox

Consumer = Literal["forecast", "alerts"]
TASKS: dict[Consumer, str] = {"forecast": "forecast.issue", "alerts": "alerts.evaluate"}
RESEND_AFTER = timedelta(seconds=15)


def announce(connection: Connection, network: str, queue: Consumer, version: int | None = None) -> None:
    connection.execute(insert(outbox).values(network=network, queue=queue, version=version))


def remind(connection: Connection, network: str, queue: Consumer, within: timedelta) -> None:
    """See that an event falls due within that time."""
    soon = outbox.c.due_at > func.now(), outbox.c.due_at <= func.now() + within
    if not connection.scalar(
        select(outbox.c.id).where(outbox.c.network == network, outbox.c.queue == queue, *soon).limit(1)
    ):
        connection.execute(insert(outbox).values(network=network, queue=queue, due_at=func.now() + within))


def dispatch() -> None:
    due = update(outbox).where(
        outbox.c.due_at <= func.now(),
        or_(outbox.c.sent_at.is_(None), outbox.c.sent_at < func.now() - RESEND_AFTER),
    )
    with transaction() as connection:
        sent = connection.execute(
            due.values(sent_at=func.now()).returning(*outbox.c["queue", "network", "request"])
        )
        requests = {(queue, network): request for queue, network, request in sent}
    for (queue, network), request in requests.items():
        send(TASKS[queue], network, request=request)


@contextmanager
def handling(queue: Consumer, network: str) -> Iterator[tuple[Connection, Sequence[Row[Any]]]]:
    """The events that are due, under the lock for that queue and network. Success deletes them."""
    with transaction() as connection:
        lock(connection, f"{queue} {network}")
        # Events are read before the data, so one that arrives meanwhile stays for the next task.
        own = outbox.c.network == network, outbox.c.queue == queue, outbox.c.due_at <= func.now()
        events = connection.execute(select(outbox).where(*own)).all()
        yield connection, events
        handled = literal([event.id for event in events], ARRAY(BigInteger))
        connection.execute(delete(outbox).where(outbox.c.id == any_(handled)))
