"""Alerts as OASIS CAP 1.2 messages, and the Atom feed of them."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import urlsplit
from uuid import uuid4
from xml.etree.ElementTree import Element, SubElement, tostring

from sqlalchemy import Connection, Row, func, insert, select

from services.alerts import wording
from services.alerts.schemas import Alert
from services.alerts.tables import cap_messages
from shared.settings import settings

MEDIA_TYPE, FEED_MEDIA_TYPE = "application/cap+xml", "application/atom+xml"
LIFETIME = timedelta(hours=24)
STATION_RADIUS_KM = 5
HEADLINE_LENGTH = 140
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def _add(parent: Element, **texts: str | None) -> Element:
    for name, text in texts.items():
        if text:
            SubElement(parent, name).text = _NOT_XML.sub("\ufffd", text)
    return parent


def _document(root: Element) -> str:
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(root, encoding="unicode")


def _time(time: datetime) -> str:
    """CAP forbids `Z`, and writes UTC with a minus sign."""
    return f"{time.astimezone(UTC):%Y-%m-%dT%H:%M:%S}-00:00"


def needs_renewal(connection: Connection, episode: int) -> bool:
    lasting = cap_messages.c.episode == episode, cap_messages.c.expires > func.now() + LIFETIME / 2
    return not connection.scalar(select(select(cap_messages).where(*lasting).exists()))


def publish(connection: Connection, alert: Alert) -> None:
    identifier, sent = uuid4().hex, datetime.now(UTC).replace(microsecond=0)
    sender = f"hazecast@{urlsplit(settings().public_url or '').hostname or 'localhost'}"
    own = select(*cap_messages.c["reference", "expires"]).where(cap_messages.c.episode == alert.id)
    earlier = connection.execute(own.order_by(cap_messages.c.id)).all()
    replaced = [message for message in earlier if message.expires > sent] or earlier[-1:]
    root = _add(
        Element("alert", xmlns="urn:oasis:names:tc:emergency:cap:1.2"),
        identifier=identifier,
        sender=sender,
        sent=_time(sent),
        status="Actual",
        msgType="Cancel" if alert.ending else "Update" if earlier else "Alert",
        scope="Public",
        references=" ".join(message.reference for message in replaced),
        incidents=str(alert.id),
    )
    root.append(_info(alert, sent))
    row = {
        "identifier": identifier,
        "episode": alert.id,
        "reference": f"{sender},{identifier},{_time(sent)}",
        "headline": alert.headline,
        "sent": sent,
        "expires": sent + LIFETIME,
        "xml": _document(root),
    }
    connection.execute(insert(cap_messages).values(row))


def _info(alert: Alert, sent: datetime) -> Element:
    condition = alert.condition
    if condition.source == "observed":
        urgency, certainty = "Immediate", "Observed"
    else:
        urgency = "Expected" if alert.onset and alert.onset <= sent + timedelta(hours=1) else "Future"
        certainty = "Likely" if alert.probability is None or alert.probability >= 0.5 else "Possible"
    responses = {None: "Monitor", "cleared": "AllClear"}
    too_long = len(alert.headline) >= HEADLINE_LENGTH
    info = _add(
        Element("info"),
        language="en",
        category="Env",
        event="Air pollution",
        responseType=responses.get(alert.ending, "None"),
        urgency="Past" if alert.ending == "cleared" else urgency,
        severity=alert.severity or "Unknown",
        certainty=certainty,
        onset=_time(alert.onset) if alert.onset else None,
        expires=_time(sent + LIFETIME),
        senderName=settings().sender_name,
        headline=alert.headline[: HEADLINE_LENGTH - 2] + "…" if too_long else alert.headline,
        description=" ".join(filter(None, (alert.description, alert.note))),
        instruction=alert.advice,
        web=settings().public_url or settings().url,
    )
    for name in ("level", "value", "probability"):
        if (value := getattr(alert, name)) is not None:
            _add(SubElement(info, "parameter"), valueName=name, value=str(value))
    area = _add(SubElement(info, "area"), areaDesc=wording.names_of(alert.stations))
    for site in alert.stations:
        _add(area, circle=f"{site.latitude:.5f},{site.longitude:.5f} {STATION_RADIUS_KM}")
    return info


def feed(messages: Sequence[Row[Any]], base_url: str, query: str) -> str:
    """The messages are newest first."""
    url = f"{base_url}/v1/alerts/cap.atom{query}"
    updated = messages[0].sent if messages else datetime.fromtimestamp(0, UTC)
    root = Element("feed", xmlns="http://www.w3.org/2005/Atom")
    _add(
        root, id=url, title=f"Air-quality warnings from {settings().sender_name}", updated=updated.isoformat()
    )
    _add(SubElement(root, "author"), name=settings().sender_name)
    SubElement(root, "link", rel="self", href=url)
    for message in messages:
        entry = SubElement(root, "entry")
        _add(
            entry,
            id=f"urn:hazecast:cap:{message.identifier}",
            title=message.headline,
            updated=message.sent.isoformat(),
        )
        SubElement(entry, "link", type=MEDIA_TYPE, href=f"{base_url}/v1/alerts/cap/{message.identifier}.xml")
    return _document(root)
