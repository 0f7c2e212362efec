from sqlalchemy import Column, Table, Text

from shared.storage.tables import Instant, metadata, network_column, stamped

weather_fetches = Table(
    "weather_fetches",
    metadata,
    network_column(primary_key=True),
    stamped("due_at"),
    Column("error", Text),
    Column("backfilled_from", Instant),
)
