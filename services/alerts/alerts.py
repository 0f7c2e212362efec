"""An alert: what is said of an episode, and to whom."""

from datetime import UTC, datetime
from typing import Any, Literal

from sqlalchemy import Connection, Row, insert, select, update

from services.alerts import cap
from services.alerts.endpoints import Message, enqueue
from services.alerts.rules import Rule
from services.alerts.schemas import Alert, Content, Ending
from services.alerts.tables import endpoints, episodes
from shared.alerting.episodes import State


def open_episodes(connection: Connection, rule: Rule) -> dict[str, Row[Any]]:
    """By subject."""
    query = select(episodes).where(episodes.c.rule == rule.id, episodes.c.closed_at.is_(None))
    return {episode.subject: episode for episode in connection.execute(query)}


def begin(connection: Connection, rule: Rule, subject: str, content: Content, state: State) -> Row[Any]:
    row = {"rule": rule.id, "subject": subject, "state": state.model_dump(mode="json"), "alert": {}}
    episode = connection.execute(insert(episodes).values(row).returning(episodes)).one()
    return announce(connection, rule, episode, content, "opened")


def close(connection: Connection, rule: Rule, episode: Row[Any], ending: Ending, explanation: str) -> None:
    last = Alert.model_validate(episode.alert)
    words = {"headline": f"Ended: {last.headline}", "description": explanation, "advice": None}
    announce(connection, rule, episode, last.model_copy(update=words), "closed", ending)


def announce(
    connection: Connection,
    rule: Rule,
    episode: Row[Any],
    content: Content,
    change: Literal["opened", "escalated", "closed"] | None,
    ending: Ending | None = None,
) -> Row[Any]:
    """Without a change only the CAP feed hears of it, as its messages expire and name their area."""
    alert = Alert(
        **{name: getattr(content, name) for name in Content.model_fields},
        id=episode.id,
        rule=rule.id,
        name=rule.name,
        note=rule.note,
        network=rule.network,
        condition=rule.condition,
        opened_at=episode.opened_at,
        closed_at=datetime.now(UTC) if ending else None,
        ending=ending,
    )
    if change:
        wanted = select(endpoints.c.id).where(endpoints.c.id.in_(rule.endpoints), endpoints.c.enabled)
        enqueue(
            connection, connection.scalars(wanted).all(), [Message.of(f"alert.{change}", alert.shortened())]
        )
    if rule.public:
        cap.publish(connection, alert)
    changes = {"alert": alert.model_dump(mode="json"), "closed_at": alert.closed_at}
    return connection.execute(
        update(episodes).where(episodes.c.id == episode.id).values(changes).returning(episodes)
    ).one()
