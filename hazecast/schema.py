"""Bringing a database up to date."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files

import psycopg
from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from alembic.util import CommandError
from sqlalchemy import Connection, Engine
from sqlalchemy.exc import DBAPIError

from services.gateway.keys import ensure_admin_key
from shared.errors import ConflictError, UnavailableError
from shared.settings import settings
from shared.storage.database import lock


def migrate(engine: Engine) -> str | None:
    """Apply the migrations and see that there is an admin key. Returns the key if it had to be generated."""
    configured = settings().admin_key
    with _alembic(engine) as (connection, config):
        lock(connection, "migrations")
        command.upgrade(config, "head")
        return ensure_admin_key(connection, configured.get_secret_value() if configured else None)


def require_current(engine: Engine) -> None:
    with _alembic(engine) as (connection, config):
        stored = MigrationContext.configure(connection).get_current_revision()
        if stored != ScriptDirectory.from_config(config).get_current_head():
            raise ConflictError("the database is at another version than this hazecast; run hazecast migrate")


@contextmanager
def _alembic(engine: Engine) -> Iterator[tuple[Connection, Config]]:
    try:
        with engine.begin() as connection:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(files("migrations")).replace("%", "%%"))
            yield connection, config
    except CommandError as error:
        raise ConflictError(
            f"the database was written by a newer hazecast, or another program: {error}"
        ) from error
    except DBAPIError as error:
        # libpq quotes a URL that it cannot parse, password and all.
        unparsed = isinstance(error.orig, psycopg.ProgrammingError) and not error.orig.sqlstate
        cause = "HAZECAST_DATABASE_URL is not a postgresql:// URL" if unparsed else error.orig
        raise UnavailableError(f"cannot use the database: {cause}") from None
