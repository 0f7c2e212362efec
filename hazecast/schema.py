"""Bringing a database up to date."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.resources import files
from importlib.util import find_spec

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
from shared.settings import SERVICES, settings
from shared.storage.database import lock
from shared.storage.tables import metadata


def migrate(engine: Engine) -> str | None:
    """Apply the migrations and see that there is an admin key. Returns the key if it had to be generated."""
    configured = settings().admin_key
    with migrating(engine) as (connection, migrate_to):
        migrate_to("head")
        return ensure_admin_key(connection, configured.get_secret_value() if configured else None)


def revision_of(connection: Connection) -> str | None:
    return MigrationContext.configure(connection).get_current_revision()


def table_names() -> set[str]:
    for name in SERVICES:
        if find_spec(module := f"services.{name}.tables"):
            import_module(module)
    return set(metadata.tables)


def _config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(files("migrations")).replace("%", "%%"))
    return config


def require_current(engine: Engine) -> None:
    with migrating(engine) as (connection, _):
        if revision_of(connection) != ScriptDirectory.from_config(_config(connection)).get_current_head():
            raise ConflictError("the database is at another version than this hazecast; run hazecast migrate")


@contextmanager
def migrating(engine: Engine) -> Iterator[tuple[Connection, Callable[[str], None]]]:
    """A transaction, and how to bring its database to a revision."""

    def migrate_to(revision: str) -> None:
        lock(connection, "migrations")
        command.upgrade(_config(connection), revision)

    try:
        with engine.begin() as connection:
            yield connection, migrate_to
    except CommandError as error:
        raise ConflictError(
            f"the database was written by a newer hazecast, or another program: {error}"
        ) from error
    except DBAPIError as error:
        # libpq quotes a URL that it cannot parse, password and all.
        unparsed = isinstance(error.orig, psycopg.ProgrammingError) and not error.orig.sqlstate
        cause = "HAZECAST_DATABASE_URL is not a postgresql:// URL" if unparsed else error.orig
        raise UnavailableError(f"cannot use the database: {cause}") from None
