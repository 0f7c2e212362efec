from sqlalchemy import BigInteger, Column, Double, ForeignKey, Identity, Integer, LargeBinary, Table, Text
from sqlalchemy.dialects.postgresql import JSONB

from shared.storage.tables import Instant, metadata, network_column, stamped

ACTIVE = ("queued", "running")

trials = Table(
    "training_trials",
    metadata,
    Column("job", BigInteger, ForeignKey("training_jobs.id"), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("wave", Integer, nullable=False),
    Column("trial", JSONB, nullable=False),
    Column("outcome", JSONB(none_as_null=True)),
    Column("model", LargeBinary),  # of a member or a final trial, until the job ends
    Column("share", Double, nullable=False),  # of the job's progress
    Column("progress", Double, nullable=False, server_default="0"),
    Column("attempts", Integer, nullable=False, server_default="0"),
    Column("worker", Text),
    stamped("sent_at"),
    Column("leased_until", Instant),
)

# The versions that went live, in order. Rolling back takes the last one off.
promotions = Table(
    "promotions",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    network_column(),
    Column("version", BigInteger, ForeignKey("models.version"), nullable=False),
    stamped("created_at"),
)
