from importlib import import_module

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from shared.settings import SERVICES
from shared.storage.database import engine_for
from shared.storage.tables import metadata
from tests.commands import hazecast


def test_the_migrations_make_the_tables_that_the_code_declares(platform):
    for name in SERVICES:
        import_module(f"services.{name}.app")
    with engine_for(platform.setting("database_url")).connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_migrating_again_changes_nothing(platform):
    before = platform.sql("SELECT * FROM api_keys ORDER BY id")
    result = hazecast("migrate", database_url=platform.setting("database_url"))
    assert (result.returncode, result.stdout) == (0, "")
    assert platform.sql("SELECT * FROM api_keys ORDER BY id") == before


def test_doctor_checks_both_servers(platform):
    urls = {name: platform.setting(name) for name in ("database_url", "redis_url")}
    assert hazecast("doctor", **urls).returncode == 0
    wrong = urls | {"redis_url": urls["redis_url"].replace("@", "x@")}
    assert "cannot reach Redis" in hazecast("doctor", **wrong).stderr


def test_readings_are_a_hypertable_on_timescaledb(platform):
    if not platform.sql("SELECT FROM pg_available_extensions WHERE name = 'timescaledb'"):
        pytest.skip("TEST_DATABASE_URL does not name a server with TimescaleDB")
    assert platform.sql("SELECT hypertable_name FROM timescaledb_information.hypertables") == [("readings",)]
