"""New forecasts for the endpoints that take them."""

from sqlalchemy import Connection, select, update

from services.alerts.endpoints import FORECAST_ISSUED, Message, enqueue
from services.alerts.tables import endpoints
from shared.storage.forecasts import issued_after


def enqueue_forecasts(connection: Connection, network: str) -> None:
    subscribed = endpoints.c.network == network, endpoints.c.enabled, endpoints.c.forecasts_after.is_not(None)
    for endpoint in connection.execute(select(endpoints).where(*subscribed).order_by(endpoints.c.id)).all():
        mark = endpoint.forecasts_after
        while found := issued_after(connection, network, endpoint.station, mark):
            fresh = (Message.of(FORECAST_ISSUED, stored.reply()) for stored in found if not stored.stale)
            enqueue(connection, [endpoint.id], fresh)
            mark = found[-1].issued_at
            connection.execute(
                update(endpoints).where(endpoints.c.id == endpoint.id).values(forecasts_after=mark)
            )
