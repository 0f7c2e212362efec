"""Tables that several services read. Each has one writer, named above it; the outbox has several."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Double,
    ForeignKey,
    Identity,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    func,
    text,
)
from sqlalchemy.dialects.postgresql import JSONB

from shared.logs import request_id
from shared.readings.variables import CHANNEL_GAP, VARIABLES

metadata = MetaData()
Instant = DateTime(timezone=True)


def _request() -> str | None:
    """Which one set the work going, for the logs."""
    return request_id.get()


def stamped(name: str) -> Column[Any]:
    return Column(name, Instant, nullable=False, server_default=func.now())


def network_column(*, nullable: bool = False, **options: Any) -> Column[str]:
    return Column("network", Text, ForeignKey("networks.id"), nullable=nullable, **options)


def station_column(*, nullable: bool = False, **options: Any) -> Column[str]:
    return Column("station", Text, ForeignKey("stations.id"), nullable=nullable, **options)


# ingestion
networks = Table(
    "networks",
    metadata,
    Column("id", Text, primary_key=True),
    Column("standard", Text, nullable=False),
)

# ingestion
stations = Table(
    "stations",
    metadata,
    Column("id", Text, primary_key=True),
    network_column(index=True),
    Column("name", Text, nullable=False),
    Column("latitude", Double, nullable=False),
    Column("longitude", Double, nullable=False),
    Column("timezone", Text, nullable=False),
    Column("interval_minutes", Integer, nullable=False),
    Column("correction", Text),
    Column("calibrations", JSONB, nullable=False),
)

# ingestion. Stations are never deleted and are checked for each batch; a foreign key would check each row.
readings = Table(
    "readings",
    metadata,
    Column("station", Text(collation="C"), primary_key=True),
    Column("time", Instant, primary_key=True),
    stamped("received_at"),
    *(Column(name, Double) for name in (*VARIABLES, CHANNEL_GAP)),
)

# ingestion. An admin's word on a span of values, which a later one outweighs.
overrulings = Table(
    "overrulings",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    station_column(index=True),
    Column("variable", Text, nullable=False),
    Column("start", Instant, nullable=False),
    Column("end", Instant, nullable=False),
    Column("valid", Boolean, nullable=False),
    Column("note", Text),
    stamped("created_at"),
)

# ingestion
declared_inputs = Table(
    "declared_inputs",
    metadata,
    network_column(primary_key=True),
    Column("name", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("unit", Text),
)

# ingestion. An empty `station` stands for the whole network.
covariates = Table(
    "covariates",
    metadata,
    Column("network", Text, primary_key=True),
    Column("time", Instant, primary_key=True),
    Column("variable", Text, primary_key=True),
    Column("station", Text, primary_key=True),
    Column("issued", Instant, primary_key=True),
    Column("value", Double, nullable=False),
)

# gateway
api_keys = Table(
    "api_keys",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("name", Text, nullable=False),
    Column("role", Text, nullable=False),
    network_column(nullable=True),
    Column("digest", LargeBinary, nullable=False, unique=True),
    stamped("created_at"),
    Column("revoked_at", Instant),
    Column("link_until", Instant),  # while it is only the token of a sign-in link
)

# Every service
audit_trail = Table(
    "audit_trail",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    stamped("time"),
    Column("key", BigInteger, ForeignKey("api_keys.id"), nullable=False),
    Column("action", Text, nullable=False),
    Column("details", Text),
    Column("status", Integer, nullable=False),
    Column("request", Text, nullable=False),
)

# Every service. The status is null while the request runs.
idempotent_replies = Table(
    "idempotent_replies",
    metadata,
    Column("id", LargeBinary, primary_key=True),
    Column("fingerprint", LargeBinary, nullable=False),
    Column("status", Integer),
    Column("headers", JSONB),
    Column("body", LargeBinary),
    stamped("created_at"),
)

# training. A trigger refuses every update.
models = Table(
    "models",
    metadata,
    Column("version", BigInteger, Identity(), primary_key=True),
    network_column(index=True),
    Column("name", Text, nullable=False),
    Column("description", JSONB, nullable=False),
    Column("assessment", JSONB, nullable=False),
    Column("packed", LargeBinary, nullable=False),
    stamped("created_at"),
)

# training
live_models = Table(
    "live_models",
    metadata,
    network_column(primary_key=True),
    Column("version", BigInteger, ForeignKey("models.version"), nullable=False),
    Column("pinned", Boolean, nullable=False),
)

# training
jobs = Table(
    "training_jobs",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    network_column(),
    Column("options", JSONB, nullable=False),
    Column("state", Text, nullable=False, server_default="queued", index=True),
    Column("trigger", Text, nullable=False),
    Column("request", Text, default=_request),
    Column("warm_from", BigInteger, ForeignKey("models.version")),
    Column("error", Text),
    Column("promotion", JSONB),
    Column("version", BigInteger, ForeignKey("models.version")),
    # Every trial must see the same readings, and workers share no disk. Cleared when the job ends.
    Column("dataset", LargeBinary),
    Column("facts", JSONB),  # what the plan needs to know of it
    Column("attempts", Integer, nullable=False, server_default="0"),
    stamped("created_at"),
    Column("sent_at", Instant),  # null until the job's turn has come
    Column("started_at", Instant),
    Column("finished_at", Instant),
)

BASELINE_VERSION = 0  # no row of `models` has it

# forecast
forecasts = Table(
    "forecasts",
    metadata,
    Column("station", Text, ForeignKey("stations.id"), primary_key=True),
    Column("origin", Instant, primary_key=True),
    Column("version", BigInteger, primary_key=True),
    Column("live", Boolean, nullable=False),  # whether it was the last one served for its origin
    Column("last_observed", Instant),
    Column("packed", LargeBinary, nullable=False),
    Column("verified", Boolean, nullable=False, server_default="false"),
    stamped("issued_at"),
    Index("ix_forecasts_unverified", "station", "origin", postgresql_where=text("NOT verified")),
)

# forecast. What each network is being served, and how that has done lately; training decides from it.
serving = Table(
    "serving",
    metadata,
    network_column(primary_key=True),
    Column("version", BigInteger, nullable=False),
    Column("origin", Instant, nullable=False),
    Column("relative_error", Double),
    stamped("issued_at"),
    stamped("since"),  # the network's first forecast
)

# "This network has news for that queue's service from `due_at` on." The service deletes what it has handled.
outbox = Table(
    "outbox",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("network", Text, nullable=False),
    Column("queue", Text, nullable=False),
    Column("version", BigInteger),  # a new model that needs its first forecast
    stamped("due_at"),
    Column("sent_at", Instant),
    Column("request", Text, default=_request),
    Index("ix_outbox_due", "network", "queue", "due_at"),
)
