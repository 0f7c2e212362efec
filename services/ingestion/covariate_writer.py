"""Storing weather and declared inputs."""

import polars as pl
from sqlalchemy import Connection, text

from shared.storage.copying import stage
from shared.storage.outbox import announce

_UPSERT = text("""
    INSERT INTO covariates SELECT * FROM incoming_covariates ORDER BY time, variable, station, issued
    ON CONFLICT (network, time, variable, station, issued)
    DO UPDATE SET value = excluded.value WHERE covariates.value <> excluded.value
""")


def store_covariates(connection: Connection, network: str, values: pl.DataFrame) -> None:
    stage(connection, "covariates", values.with_columns(network=pl.lit(network)))
    if connection.execute(_UPSERT).rowcount:
        announce(connection, network, "forecast")
