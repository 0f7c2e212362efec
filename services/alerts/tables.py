from sqlalchemy import BigInteger, Boolean, Column, ForeignKey, Identity, Index, Integer, Table, Text, text
from sqlalchemy.dialects.postgresql import JSONB

from shared.storage.tables import Instant, metadata, network_column, stamped, station_column

endpoints = Table(
    "endpoints",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    network_column(),
    station_column(nullable=True),
    Column("url", Text, nullable=False),
    Column("secret", Text),  # of a webhook
    Column("forecasts_after", Instant),  # of a subscriber to forecasts: when its last one was issued
    Column("enabled", Boolean, nullable=False, server_default="true"),
    stamped("created_at"),
    stamped("due_at"),  # the next retry, which a new message brings forward
    stamped("busy_until"),  # a worker's lease, or the receiver's Retry-After
    Column("turn", BigInteger, nullable=False, server_default="0"),  # tells the lease's holder
)

rules = Table(
    "alert_rules",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    network_column(index=True),
    station_column(nullable=True),
    Column("name", Text, nullable=False),
    Column("note", Text),
    Column("condition", JSONB, nullable=False),
    Column("public", Boolean, nullable=False),
    Column("enabled", Boolean, nullable=False),
    Column("observed_to", Instant),  # the newest hour that it has been shown
    stamped("created_at"),
    Column("deleted_at", Instant),
)

recipients = Table(
    "alert_recipients",
    metadata,
    Column("rule", BigInteger, ForeignKey("alert_rules.id"), primary_key=True),
    Column("endpoint", BigInteger, ForeignKey("endpoints.id", ondelete="CASCADE"), primary_key=True),
)

episodes = Table(
    "alert_episodes",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("rule", BigInteger, ForeignKey("alert_rules.id"), nullable=False),
    Column("subject", Text, nullable=False),  # the station, where each has its own episodes; else empty
    Column("state", JSONB, nullable=False),
    Column("alert", JSONB, nullable=False),  # as last announced
    stamped("opened_at"),
    Column("closed_at", Instant),
    Index(
        "ix_alert_episodes_open", "rule", "subject", unique=True, postgresql_where=text("closed_at IS NULL")
    ),
)

# Never changed once published.
cap_messages = Table(
    "cap_messages",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("identifier", Text, nullable=False, unique=True),
    Column("episode", BigInteger, ForeignKey("alert_episodes.id"), nullable=False, index=True),
    Column("reference", Text, nullable=False),
    Column("headline", Text, nullable=False),
    Column("sent", Instant, nullable=False),
    Column("expires", Instant, nullable=False, index=True),
    Column("xml", Text, nullable=False),
)

deliveries = Table(
    "deliveries",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column(
        "endpoint", BigInteger, ForeignKey("endpoints.id", ondelete="CASCADE"), nullable=False, index=True
    ),
    Column("message", Text, nullable=False),  # the webhook-id
    Column("type", Text, nullable=False),
    Column("body", Text, nullable=False),
    Column("state", Text, nullable=False, server_default="pending"),
    Column("attempts", Integer, nullable=False, server_default="0"),
    Column("log", JSONB, nullable=False, server_default="[]"),
    stamped("created_at"),
    Column("kept_until", Instant, index=True),  # once it is no longer pending
    Index("ix_deliveries_pending", "endpoint", "id", postgresql_where=text("state = 'pending'")),
)
