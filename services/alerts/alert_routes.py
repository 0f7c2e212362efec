"""Routes for alerts, as JSON and as CAP."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Path, Query, Request, Response
from pydantic import Field
from sqlalchemy import ColumnElement, Select, func, select, true

from services.alerts import alerts, cap
from services.alerts.rules import find_rules
from services.alerts.schemas import Alert
from services.alerts.tables import cap_messages, episodes, rules
from shared.errors import ConflictError, NotFoundError
from shared.readings.stations import Id
from shared.settings import settings
from shared.storage.database import lock, transaction
from shared.storage.keys import Caller
from shared.web.auth import Admin, Viewer
from shared.web.schemas import Body, Page, Serial, page_of

FEED_ENTRIES = 1000

router = APIRouter(prefix="/v1/alerts", tags=["alerts"])


class AlertQuery(Body):
    network: Id | None = None
    rule: Serial | None = None
    state: Literal["open", "closed"] | None = None
    cursor: Serial | None = None
    limit: int = Field(100, ge=1, le=1000)


def _visible(caller: Caller, *columns: Any, network: str | None = None) -> Select[Any]:
    public: ColumnElement[bool] = rules.c.public if caller.role == "public" else true()
    return select(*columns).join_from(episodes, rules).where(caller.sees(rules.c.network, network), public)


@router.get("")
def list_alerts(query: Annotated[AlertQuery, Query()], caller: Viewer) -> Page[Alert]:
    """Each episode as it was last announced, newest first."""
    chosen = _visible(caller, episodes.c.alert, network=query.network)
    if query.rule is not None:
        chosen = chosen.where(rules.c.id == query.rule)
    if query.state:
        chosen = chosen.where(episodes.c.closed_at.is_(None) == (query.state == "open"))
    if query.cursor is not None:
        chosen = chosen.where(episodes.c.id < query.cursor)
    with transaction() as connection:
        found = connection.scalars(chosen.order_by(episodes.c.id.desc()).limit(query.limit + 1)).all()
    return page_of(
        [Alert.model_validate(alert).shortened() for alert in found], query.limit, lambda alert: alert.id
    )


@router.post("/{alert_id}/withdraw", status_code=204)
def withdraw_alert(alert_id: Serial, caller: Admin) -> None:
    """For an episode that data will never close. One whose condition still holds opens again."""
    with transaction() as connection:
        own = _visible(caller, episodes, rules.c.network).where(episodes.c.id == alert_id)
        if not (episode := connection.execute(own).first()):
            raise NotFoundError(f"unknown alert {alert_id}")
        lock(connection, f"alerts {episode.network}")
        if (episode := connection.execute(own).one()).closed_at:
            raise ConflictError(f"alert {alert_id} is already closed")
        (rule,) = find_rules(connection, rules.c.id == episode.rule)
        alerts.close(connection, rule, episode, "withdrawn", "An admin withdrew the alert.")


@router.get("/cap.atom", response_class=Response, responses={200: {"content": {cap.FEED_MEDIA_TYPE: {}}}})
def get_cap_feed(request: Request, caller: Viewer, network: Id | None = None) -> Response:
    """An Atom feed that links each CAP 1.2 message that has not expired."""
    listed = _visible(caller, *cap_messages.c["identifier", "headline", "sent"], network=network).join(
        cap_messages
    )
    listed = listed.where(cap_messages.c.expires > func.now()).order_by(cap_messages.c.id.desc())
    with transaction() as connection:
        messages = connection.execute(listed.limit(FEED_ENTRIES)).all()
    base_url = (settings().public_url or str(request.base_url)).rstrip("/")
    query = f"?{request.url.query}" if network else ""
    return Response(cap.feed(messages, base_url, query), media_type=cap.FEED_MEDIA_TYPE)


@router.get(
    "/cap/{identifier}.xml", response_class=Response, responses={200: {"content": {cap.MEDIA_TYPE: {}}}}
)
def get_cap_message(identifier: Annotated[str, Path(pattern="^[0-9a-f]{32}$")], caller: Viewer) -> Response:
    own = (
        _visible(caller, cap_messages.c.xml).join(cap_messages).where(cap_messages.c.identifier == identifier)
    )
    with transaction() as connection:
        if not (xml := connection.scalar(own)):
            raise NotFoundError(f"unknown message {identifier}")
    return Response(xml, media_type=cap.MEDIA_TYPE)
