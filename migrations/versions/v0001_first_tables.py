"""The first tables."""

from typing import Any

from alembic import op
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Double,
    ForeignKey,
    Identity,
    Integer,
    LargeBinary,
    Text,
    func,
    text,
)
from sqlalchemy.dialects.postgresql import JSONB

revision = "0001"
down_revision = None

Instant = DateTime(timezone=True)
_VARIABLES = "pm25 pm10 no2 co o3 so2 temperature humidity pressure wind_speed wind_direction precipitation"


def _required(name: str, *definition: Any, **options: Any) -> Column[Any]:
    return Column(name, *definition, nullable=False, **options)


def _key(name: str, *definition: Any) -> Column[Any]:
    return Column(name, *definition, primary_key=True)


def _serial(name: str) -> Column[Any]:
    return Column(name, BigInteger, Identity(), primary_key=True)


def _stamped(name: str) -> Column[Any]:
    return _required(name, Instant, server_default=func.now())


def _network(**options: Any) -> Column[Any]:
    return _required("network", Text, ForeignKey("networks.id"), **options)


def _station(**options: Any) -> Column[Any]:
    return _required("station", Text, ForeignKey("stations.id"), **options)


def upgrade() -> None:
    _create_readings()
    _create_sources()
    _create_covariates()
    _create_models()
    _create_forecasts()
    _create_jobs()
    _create_alerts()
    _create_deliveries()
    op.create_table(
        "api_keys",
        _serial("id"),
        _required("name", Text),
        _required("role", Text),
        Column("network", Text, ForeignKey("networks.id")),
        _required("digest", LargeBinary, unique=True),
        _stamped("created_at"),
        Column("revoked_at", Instant),
        Column("link_until", Instant),
    )
    op.create_table(
        "idempotent_replies",
        _key("id", LargeBinary),
        _required("fingerprint", LargeBinary),
        Column("status", Integer),
        Column("headers", JSONB),
        Column("body", LargeBinary),
        _stamped("created_at"),
    )
    op.create_table(
        "audit_trail",
        _serial("id"),
        _stamped("time"),
        _required("key", BigInteger, ForeignKey("api_keys.id")),
        _required("action", Text),
        Column("details", Text),
        _required("status", Integer),
        _required("request", Text),
    )
    op.create_table(
        "outbox",
        _serial("id"),
        _required("network", Text),
        _required("queue", Text),
        Column("version", BigInteger),
        _stamped("due_at"),
        Column("sent_at", Instant),
        Column("request", Text),
    )
    op.create_index("ix_outbox_due", "outbox", ["network", "queue", "due_at"])


def _create_readings() -> None:
    op.create_table("networks", Column("id", Text, primary_key=True), _required("standard", Text))
    op.execute("INSERT INTO networks VALUES ('default', 'us-epa-2024')")
    op.create_table(
        "stations",
        Column("id", Text, primary_key=True),
        _network(index=True),
        _required("name", Text),
        _required("latitude", Double),
        _required("longitude", Double),
        _required("timezone", Text),
        _required("interval_minutes", Integer),
        Column("correction", Text),
        _required("calibrations", JSONB),
    )
    op.create_table(
        "readings",
        # Byte order is quicker to index than a language's.
        Column("station", Text(collation="C"), primary_key=True),
        Column("time", Instant, primary_key=True),
        _stamped("received_at"),
        *(Column(name, Double) for name in [*_VARIABLES.split(), "pm25_gap"]),
    )
    # Its settings show that the library is preloaded. Without that, creating the extension ends the session.
    offered = """
        SELECT EXISTS (SELECT FROM pg_available_extensions WHERE name = 'timescaledb')
           AND EXISTS (SELECT FROM pg_settings WHERE name LIKE 'timescaledb.%')
    """
    if op.get_bind().scalar(text(offered)):
        op.execute("CREATE EXTENSION IF NOT EXISTS timescaledb")
        op.execute(
            "SELECT create_hypertable('readings', 'time', chunk_time_interval => interval '90 days',"
            " create_default_indexes => false)"
        )


def _create_sources() -> None:
    op.create_table(
        "overrulings",
        _serial("id"),
        _station(index=True),
        _required("variable", Text),
        _required("start", Instant),
        _required("end", Instant),
        _required("valid", Boolean),
        Column("note", Text),
        _stamped("created_at"),
    )
    op.create_table(
        "devices",
        _serial("id"),
        _station(),
        _required("kind", Text),
        _required("digest", LargeBinary, unique=True),
        _stamped("created_at"),
    )
    op.create_table(
        "openaq_sources",
        _network(primary_key=True),
        _required("area", JSONB),
        Column("credits", JSONB),
        Column("error", Text),
        _stamped("due_at"),
    )
    op.create_table(
        "openaq_sensors",
        _key("id", BigInteger),
        _required("network", Text, ForeignKey("openaq_sources.network", ondelete="CASCADE")),
        _station(),
        _required("first", Instant),
        _required("read_from", Instant),
        _stamped("due_at"),
    )
    op.create_table("pauses", _key("name", Text), _required("until", Instant))


def _create_covariates() -> None:
    op.create_table(
        "declared_inputs",
        _network(primary_key=True),
        _key("name", Text),
        _required("kind", Text),
        Column("unit", Text),
    )
    op.create_table(
        "covariates",
        _key("network", Text),
        _key("time", Instant),
        _key("variable", Text),
        _key("station", Text),
        _key("issued", Instant),
        _required("value", Double),
    )
    op.create_table(
        "weather_fetches",
        _network(primary_key=True),
        _stamped("due_at"),
        Column("error", Text),
        Column("backfilled_from", Instant),
    )


def _create_models() -> None:
    op.create_table(
        "models",
        _serial("version"),
        _network(index=True),
        _required("name", Text),
        _required("description", JSONB),
        _required("assessment", JSONB),
        _required("packed", LargeBinary),
        _stamped("created_at"),
    )
    op.execute(
        "CREATE FUNCTION refuse_model_update() RETURNS trigger LANGUAGE plpgsql"
        " AS $$ BEGIN RAISE 'a model version is immutable'; END $$"
    )
    op.execute("CREATE TRIGGER immutable BEFORE UPDATE ON models EXECUTE FUNCTION refuse_model_update()")
    op.create_table(
        "live_models",
        _network(primary_key=True),
        _required("version", BigInteger, ForeignKey("models.version")),
        _required("pinned", Boolean),
    )
    op.create_table(
        "promotions",
        _serial("id"),
        _network(),
        _required("version", BigInteger, ForeignKey("models.version")),
        _stamped("created_at"),
    )


def _create_forecasts() -> None:
    op.create_table(
        "forecasts",
        _key("station", Text, ForeignKey("stations.id")),
        _key("origin", Instant),
        _key("version", BigInteger),
        _required("live", Boolean),
        Column("last_observed", Instant),
        _required("packed", LargeBinary),
        _required("verified", Boolean, server_default="false"),
        _stamped("issued_at"),
    )
    op.create_index(
        "ix_forecasts_unverified", "forecasts", ["station", "origin"], postgresql_where=text("NOT verified")
    )
    op.create_table(
        "verifications",
        _key("station", Text, ForeignKey("stations.id")),
        _key("day", Instant),
        _key("version", BigInteger),
        _key("live", Boolean),
        _required("tally", LargeBinary),
    )
    op.create_table(
        "serving",
        _network(primary_key=True),
        _required("version", BigInteger),
        _required("origin", Instant),
        Column("relative_error", Double),
        _stamped("issued_at"),
        _stamped("since"),
    )


def _create_jobs() -> None:
    op.create_table(
        "training_jobs",
        _serial("id"),
        _network(),
        _required("options", JSONB),
        _required("state", Text, server_default="queued", index=True),
        _required("trigger", Text),
        Column("request", Text),
        Column("warm_from", BigInteger, ForeignKey("models.version")),
        Column("error", Text),
        Column("promotion", JSONB),
        Column("version", BigInteger, ForeignKey("models.version")),
        Column("dataset", LargeBinary),
        Column("facts", JSONB),
        _required("attempts", Integer, server_default="0"),
        _stamped("created_at"),
        *(Column(name, Instant) for name in ("sent_at", "started_at", "finished_at")),
    )
    op.create_table(
        "training_trials",
        Column("job", BigInteger, ForeignKey("training_jobs.id"), primary_key=True),
        Column("number", Integer, primary_key=True),
        _required("wave", Integer),
        _required("trial", JSONB),
        Column("outcome", JSONB),
        Column("model", LargeBinary),
        _required("share", Double),
        _required("progress", Double, server_default="0"),
        _required("attempts", Integer, server_default="0"),
        Column("worker", Text),
        _stamped("sent_at"),
        Column("leased_until", Instant),
    )


def _create_alerts() -> None:
    op.create_table(
        "alert_rules",
        _serial("id"),
        _network(index=True),
        Column("station", Text, ForeignKey("stations.id")),
        _required("name", Text),
        Column("note", Text),
        _required("condition", JSONB),
        _required("public", Boolean),
        _required("enabled", Boolean),
        Column("observed_to", Instant),
        _stamped("created_at"),
        Column("deleted_at", Instant),
    )
    op.create_table(
        "alert_episodes",
        _serial("id"),
        _required("rule", BigInteger, ForeignKey("alert_rules.id")),
        _required("subject", Text),
        _required("state", JSONB),
        _required("alert", JSONB),
        _stamped("opened_at"),
        Column("closed_at", Instant),
    )
    op.create_index(
        "ix_alert_episodes_open",
        "alert_episodes",
        ["rule", "subject"],
        unique=True,
        postgresql_where=text("closed_at IS NULL"),
    )
    op.create_table(
        "cap_messages",
        _serial("id"),
        _required("identifier", Text, unique=True),
        _required("episode", BigInteger, ForeignKey("alert_episodes.id"), index=True),
        _required("reference", Text),
        _required("headline", Text),
        _required("sent", Instant),
        _required("expires", Instant, index=True),
        _required("xml", Text),
    )


def _create_deliveries() -> None:
    op.create_table(
        "endpoints",
        _serial("id"),
        _network(),
        Column("station", Text, ForeignKey("stations.id")),
        _required("url", Text),
        Column("secret", Text),
        Column("forecasts_after", Instant),
        _required("enabled", Boolean, server_default="true"),
        *map(_stamped, ("created_at", "due_at", "busy_until")),
        _required("turn", BigInteger, server_default="0"),
    )
    op.create_table(
        "alert_recipients",
        _key("rule", BigInteger, ForeignKey("alert_rules.id")),
        _key("endpoint", BigInteger, ForeignKey("endpoints.id", ondelete="CASCADE")),
    )
    op.create_table(
        "deliveries",
        _serial("id"),
        _required("endpoint", BigInteger, ForeignKey("endpoints.id", ondelete="CASCADE"), index=True),
        _required("message", Text),
        _required("type", Text),
        _required("body", Text),
        _required("state", Text, server_default="pending"),
        _required("attempts", Integer, server_default="0"),
        _required("log", JSONB, server_default="[]"),
        _stamped("created_at"),
        Column("kept_until", Instant, index=True),
    )
    op.create_index(
        "ix_deliveries_pending", "deliveries", ["endpoint", "id"], postgresql_where=text("state = 'pending'")
    )
