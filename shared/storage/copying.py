"""Tables into and out of PostgreSQL through COPY, which SQLAlchemy lacks."""

from collections.abc import Sequence
from io import BytesIO
from typing import Any, cast

import polars as pl
import psycopg
from sqlalchemy import Connection

from shared.readings.table import TIME_FORMAT
from shared.tables.times import TIME


def cursor_of(connection: Connection) -> psycopg.Cursor[Any]:
    return cast("psycopg.Connection[Any]", connection.connection.driver_connection).cursor()


def microseconds(column: str) -> str:
    """How a query for `copy_out` selects a time."""
    return f"(date_part('epoch', {column}) * 1e6)::bigint"


def copy_out(
    connection: Connection, query: str, parameters: Sequence[Any], schema: pl.Schema
) -> pl.DataFrame:
    text = BytesIO()
    with cursor_of(connection).copy(f"COPY ({query}) TO STDOUT (FORMAT csv)", parameters) as copy:
        text.writelines(copy)
    as_sent = {name: pl.Int64 if kind == TIME else kind for name, kind in schema.items()}
    return pl.read_csv(text.getvalue(), has_header=False, schema=as_sent, raise_if_empty=False).cast(schema)


def stage(connection: Connection, table: str, rows: pl.DataFrame) -> None:
    """Put the rows in the temporary table `incoming_TABLE` until the transaction ends."""
    cursor = cursor_of(connection)
    cursor.execute(
        f"CREATE TEMPORARY TABLE IF NOT EXISTS incoming_{table} (LIKE {table} INCLUDING DEFAULTS)"
        " ON COMMIT DELETE ROWS"
    )
    cursor.execute(f"DELETE FROM incoming_{table}")
    with cursor.copy(f"COPY incoming_{table} ({', '.join(rows.columns)}) FROM STDIN (FORMAT csv)") as copy:
        copy.write(rows.write_csv(include_header=False, datetime_format=TIME_FORMAT))
