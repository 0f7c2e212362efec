from sqlalchemy import BigInteger, Column, ForeignKey, Identity, LargeBinary, Table, Text
from sqlalchemy.dialects.postgresql import JSONB

from shared.storage.tables import Instant, metadata, network_column, stamped, station_column

weather_fetches = Table(
    "weather_fetches",
    metadata,
    network_column(primary_key=True),
    stamped("due_at"),
    Column("error", Text),
    Column("backfilled_from", Instant),
)

devices = Table(
    "devices",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    station_column(),
    Column("kind", Text, nullable=False),
    Column("digest", LargeBinary, nullable=False, unique=True),
    stamped("created_at"),
)

openaq_sources = Table(
    "openaq_sources",
    metadata,
    network_column(primary_key=True),
    Column("area", JSONB, nullable=False),
    Column("credits", JSONB),  # null until the first search for stations
    Column("error", Text),
    stamped("due_at"),  # of the next search
)

openaq_sensors = Table(
    "openaq_sensors",
    metadata,
    Column("id", BigInteger, primary_key=True),
    Column("network", Text, ForeignKey("openaq_sources.network", ondelete="CASCADE"), nullable=False),
    station_column(),
    Column("first", Instant, nullable=False),
    Column("read_from", Instant, nullable=False),
    stamped("due_at"),
)

# When an outside service, whose rate limit all networks share, may next be asked.
pauses = Table(
    "pauses", metadata, Column("name", Text, primary_key=True), Column("until", Instant, nullable=False)
)
