"""Reaching the servers of a data folder from another command."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_data_path
from sqlalchemy import Engine

from hazecast.launcher import servers
from hazecast.launcher.supervisor import is_supervised, supervising
from shared.errors import ConflictError, InputError, NotFoundError
from shared.settings import settings
from shared.storage.database import engine_for

_RECORD = "servers.json"


def data_folder(given: Path | None) -> Path:
    return (given or user_data_path("hazecast")).resolve()


def record_servers(folder: Path, variables: dict[str, str]) -> None:
    servers.write_private(folder / _RECORD, json.dumps(variables))


def _is_named_by_settings(data_dir: Path | None) -> bool:
    if data_dir and settings().database_url:
        raise InputError("give either --data-dir or HAZECAST_DATABASE_URL")
    return settings().database_url is not None


def adopt_running(data_dir: Path | None) -> None:
    """Take the settings of the platform that runs on that folder, unless a database is named already."""
    if not _is_named_by_settings(data_dir):
        if not is_supervised(folder := data_folder(data_dir)):
            raise NotFoundError(
                f"hazecast is not running on {folder}; pass --data-dir or set HAZECAST_DATABASE_URL"
            )
        os.environ.update(json.loads((folder / _RECORD).read_text()))
        settings.cache_clear()


@contextmanager
def database(data_dir: Path | None, *, to_fill: bool) -> Iterator[Engine]:
    """A folder's own PostgreSQL is started for the while if the platform is not running."""
    folder = data_folder(data_dir)
    if not _is_named_by_settings(data_dir) and not is_supervised(folder):
        if not (to_fill or (folder / "postgres").is_dir()):
            raise NotFoundError(f"{folder} holds no database; pass --data-dir or set HAZECAST_DATABASE_URL")
        with supervising(folder) as supervisor:
            yield engine_for(servers.start_postgres(supervisor, folder))
        return
    if to_fill and not settings().database_url:
        raise ConflictError(f"hazecast is running on {folder}; restore into a new --data-dir")
    adopt_running(data_dir)
    yield engine_for(settings().secret("database_url"))
