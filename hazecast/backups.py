"""A backup is a ZIP file of every table as CSV, so it restores with TimescaleDB or without."""

import os
import zlib
from datetime import UTC, datetime
from io import BufferedWriter
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import psycopg
from pydantic import BaseModel, ValidationError
from sqlalchemy import Connection, Engine, MetaData, Table, func, select, text

from hazecast import schema
from shared.errors import ConflictError, InputError
from shared.storage.copying import cursor_of

_MANIFEST = "hazecast-backup.json"
_CHUNK = 2**20


class Manifest(BaseModel):
    revision: str
    created_at: datetime
    rows: dict[str, int]  # by table


def _tables(connection: Connection, names: set[str]) -> list[Table]:
    """As they are at the database's revision, each after those that it refers to."""
    found = MetaData()
    found.reflect(connection, only=lambda name, _: name in names)
    return found.sorted_tables


def _columns(table: Table) -> str:
    return ", ".join(f'"{name}"' for name in sorted(table.c.keys()))


def back_up(engine: Engine, path: Path) -> Manifest:
    """Of one moment, while the platform runs. An earlier file is replaced only by a whole one."""
    schema.require_current(engine)
    draft = path.with_name(f"{path.name}.partial")
    draft.unlink(missing_ok=True)
    draft.touch(mode=0o600)
    try:
        with (
            schema.migrating(engine.execution_options(isolation_level="REPEATABLE READ")) as (connection, _),
            ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=1) as archive,
        ):
            manifest = Manifest(
                revision=str(schema.revision_of(connection)), created_at=datetime.now(UTC), rows={}
            )
            for table in _tables(connection, schema.table_names()):
                cursor, query = cursor_of(connection), f"SELECT {_columns(table)} FROM {table.name}"
                with (
                    BufferedWriter(
                        archive.open(f"{table.name}.csv", "w", force_zip64=True), _CHUNK
                    ) as member,
                    cursor.copy(f"COPY ({query}) TO STDOUT (FORMAT csv, HEADER)") as copy,
                ):
                    member.writelines(copy)
                manifest.rows[table.name] = cursor.rowcount
            archive.writestr(_MANIFEST, manifest.model_dump_json())
        with draft.open("rb") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return manifest


def restore(engine: Engine, path: Path) -> Manifest:
    """All or nothing, and only into a database without stations."""
    try:
        with ZipFile(path) as archive, schema.migrating(engine) as (connection, migrate_to):
            manifest = Manifest.model_validate_json(archive.read(_MANIFEST))
            present = schema.revision_of(connection)
            if present and connection.scalar(text("SELECT EXISTS (SELECT FROM stations)")):
                raise ConflictError("that database already has stations; restore into an empty one")
            if present not in (None, manifest.revision):
                raise ConflictError(
                    "that database is at another version than the backup; restore into an empty one"
                )
            migrate_to(manifest.revision)
            tables = _tables(connection, set(manifest.rows))
            connection.execute(text(f"TRUNCATE {', '.join(table.name for table in tables)}"))
            for table in tables:
                _load(connection, archive, table, manifest.rows[table.name])
            migrate_to("head")
            connection.execute(text("ANALYZE"))
    except (BadZipFile, KeyError, ValidationError, zlib.error, EOFError, psycopg.DataError) as error:
        raise InputError(f"{path} is not a whole hazecast backup, so nothing was restored: {error}") from None
    return manifest


def _load(connection: Connection, archive: ZipFile, table: Table, rows: int) -> None:
    statement = f"COPY {table.name} ({_columns(table)}) FROM STDIN (FORMAT csv, HEADER)"
    with archive.open(f"{table.name}.csv") as member, cursor_of(connection).copy(statement) as copy:
        while chunk := member.read(_CHUNK):
            copy.write(chunk)
    if connection.scalar(select(func.count()).select_from(table)) != rows:
        raise BadZipFile(f"{table.name} does not have its {rows:,} rows")
    for column in (column for column in table.c if column.identity is not None):
        sequence = func.pg_get_serial_sequence(table.name, column.name)
        connection.execute(select(func.setval(sequence, func.coalesce(func.max(column), 0) + 1, False)))
