"""Connections to PostgreSQL."""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import psycopg
from sqlalchemy import Connection, Engine, create_engine, func, select

from shared.settings import settings


def engine_for(url: str) -> Engine:
    def connect() -> psycopg.Connection[Any]:
        # psycopg reads the URL itself, so everything that libpq accepts works.
        connection = psycopg.connect(url, connect_timeout=5)
        connection.execute("SET TIME ZONE 'UTC'; SET jit = off")
        connection.commit()
        return connection

    return create_engine(
        "postgresql+psycopg://",
        creator=connect,
        pool_pre_ping=True,
        pool_size=6,
        max_overflow=8,
        # An error would log them, and they may be secrets.
        hide_parameters=True,
    )


@cache
def engine() -> Engine:
    return engine_for(settings().secret("database_url"))


def transaction() -> AbstractContextManager[Connection]:
    return engine().begin()


def snapshot() -> AbstractContextManager[Connection]:
    """For reading several tables as they were at one moment."""
    return engine().execution_options(isolation_level="REPEATABLE READ").begin()


def lock(connection: Connection, name: str) -> None:
    """Wait for whoever holds this name, then hold it to the end of the transaction."""
    connection.execute(select(func.pg_advisory_xact_lock(func.hashtextextended(name, 0))))
