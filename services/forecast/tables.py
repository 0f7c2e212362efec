from sqlalchemy import BigInteger, Boolean, Column, ForeignKey, Index, LargeBinary, Table, Text, text

from shared.storage.tables import Instant, metadata, stamped

BASELINE_VERSION = 0  # no row of `models` has it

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

# Sums of errors, by the UTC day of the forecasts' origins.
verifications = Table(
    "verifications",
    metadata,
    Column("station", Text, ForeignKey("stations.id"), primary_key=True),
    Column("day", Instant, primary_key=True),
    Column("version", BigInteger, primary_key=True),
    Column("live", Boolean, primary_key=True),
    Column("tally", LargeBinary, nullable=False),
)
