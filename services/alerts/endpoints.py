"""Where messages go, and each endpoint's queue of them."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Annotated, Any, NamedTuple
from uuid import uuid4

from pydantic import BaseModel, Field, StringConstraints
from pydantic_core import to_json
from sqlalchemy import Connection, Row, func, insert, update

from services.alerts import chat, guard, webhooks
from services.alerts.tables import deliveries, endpoints
from shared.errors import InputError

Address = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=2000, pattern=r"^[^\x00-\x1f\x7f]*$")
]
FORECAST_ISSUED = "forecast.issued"


class Destination(BaseModel):
    webhook: Address | None = Field(None, description="An http(s) URL that takes signed JSON.")
    notify: Address | None = Field(None, description="An Apprise URL, for e-mail or chat.")

    def check(self) -> None:
        for field, url, sender in (("webhook", self.webhook, webhooks), ("notify", self.notify, chat)):
            try:
                if url is not None and (host := sender.host_of(url)) and (reason := guard.refusal(host)):
                    raise InputError(reason)
            except (InputError, UnicodeError) as error:
                raise InputError(f"{field}: {error}") from None


class Message(NamedTuple):
    id: str
    type: str
    body: str

    @classmethod
    def of(cls, kind: str, data: object) -> Message:
        body = {"type": kind, "timestamp": datetime.now(UTC), "data": data}
        return cls(f"msg_{uuid4().hex}", kind, to_json(body, inf_nan_mode="null").decode())


def create_endpoints(connection: Connection, destination: Destination, **columns: Any) -> list[Row[Any]]:
    """The webhook's, then the other."""
    wanted = ((destination.webhook, webhooks.new_secret()), (destination.notify, None))
    return [
        connection.execute(
            insert(endpoints).values(url=url, secret=secret, **columns).returning(endpoints)
        ).one()
        for url, secret in wanted
        if url
    ]


def enqueue(connection: Connection, ids: Sequence[int], messages: Iterable[Message]) -> None:
    """A new message does not wait out an older one's backoff: both are tried at once."""
    rows = [
        {"endpoint": endpoint, "message": message.id, "type": message.type, "body": message.body}
        for message in messages
        for endpoint in ids
    ]
    if rows:
        connection.execute(update(endpoints).where(endpoints.c.id.in_(ids)).values(due_at=func.now()))
        connection.execute(insert(deliveries), rows)
