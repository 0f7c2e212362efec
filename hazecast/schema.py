"""Bringing a database up to date."""

from importlib.resources import files

import psycopg
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Engine
from sqlalchemy.exc import DBAPIError

from services.gateway.keys import ensure_admin_key
from shared.errors import ConflictError, UnavailableError
from shared.settings import settings
from shared.storage.database import lock


def migrate(engine: Engine) -> str | None:
    """Apply the migrations and see that there is an admin key. Returns the key if it had to be generated."""
    configured = settings().admin_key
    try:
        with engine.begin() as connection:
            lock(connection, "migrations")
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(files("migrations")).replace("%", "%%"))
            command.upgrade(config, "head")
            return ensure_admin_key(connection, configured.get_secret_value() if configured else None)
    except CommandError as error:
        raise ConflictError(
            f"the database was written by a newer hazecast, or another program: {error}"
        ) from error
    except DBAPIError as error:
        # libpq quotes a URL that it cannot parse, password and all.
        unparsed = isinstance(error.orig, psycopg.ProgrammingError) and not error.orig.sqlstate
        cause = "HAZECAST_DATABASE_URL is not a postgresql:// URL" if unparsed else error.orig
        raise UnavailableError(f"cannot prepare the database: {cause}") from None
