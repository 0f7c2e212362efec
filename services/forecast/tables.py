from sqlalchemy import BigInteger, Boolean, Column, ForeignKey, LargeBinary, Table, Text

from shared.storage.tables import Instant, metadata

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
