from sqlalchemy import BigInteger, Boolean, Column, ForeignKey, LargeBinary, Table, Text

from shared.storage.tables import Instant, metadata, stamped

forecasts = Table(
    "forecasts",
    metadata,
    Column("station", Text, ForeignKey("stations.id"), primary_key=True),
    Column("origin", Instant, primary_key=True),
    Column("version", BigInteger, ForeignKey("models.version"), primary_key=True),
    Column("live", Boolean, nullable=False),  # whether the model was live when it was issued
    Column("last_observed", Instant),
    Column("packed", LargeBinary, nullable=False),
    stamped("issued_at"),
)
