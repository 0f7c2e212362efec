"""Commands that work on the database itself: `migrate`, `doctor`, `backup` and `restore`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

from hazecast import terminal
from hazecast.commands.arguments import DataDir, require_writable
from shared.settings import settings

BACKLOG_SECONDS = 300
_ADVICE = {
    "event_backlog_seconds": (BACKLOG_SECONDS, "events are stuck; check the scheduler and the {} worker"),
    "delivery_backlog_seconds": (BACKLOG_SECONDS, "messages are waiting; see hazecast endpoints log {}"),
    "last_training_failed": (0, "the last training job of network {} failed; see hazecast jobs list"),
    "relative_error": (1, "network {} has lately been forecast worse than by persistence"),
}


def migrate() -> None:
    """Bring the database at HAZECAST_DATABASE_URL up to date, and store the first admin key."""
    from hazecast import schema
    from shared.storage.database import engine

    if key := schema.migrate(engine()):
        terminal.out.print(f"Admin key, shown this once: {key}")


def doctor(data_dir: DataDir = None) -> None:
    """Check PostgreSQL, Redis, the disk and the queues. Exits with 1 if the platform cannot do its work."""
    from hazecast import schema
    from hazecast.launcher.attaching import adopt_running
    from hazecast.launcher.servers import require_redis
    from shared.storage.database import engine, transaction
    from shared.storage.disk import is_nearly_full
    from shared.storage.vitals import vitals

    adopt_running(data_dir)
    schema.require_current(engine())
    require_redis(settings().secret("redis_url"))
    terminal.out.print("PostgreSQL is up to date, and Redis answers.")
    stale = 3600 * settings().stale_after_hours, "network {} has no current forecast; check its stations"
    advice = _ADVICE | {"forecast_age_seconds": stale}
    with transaction() as connection:
        findings = [
            (vital.name, advice[vital.name][1].format(*labels))
            for vital in vitals(connection)
            for *labels, value in vital.rows
            if vital.name in advice and value > advice[vital.name][0]
        ]
    findings += [("disk", "the disk is nearly full, so readings are refused")] * is_nearly_full()
    for _, words in findings:
        terminal.out.print(f"warning: {words}")
    if {"disk", "event_backlog_seconds"} & dict(findings).keys():
        raise Exit(1)


def backup(file: Annotated[Path, Argument(help="The ZIP file to write.")], data_dir: DataDir = None) -> None:
    """Save the whole database, whether or not the platform is running. The file holds webhook secrets."""
    from hazecast.backups import back_up
    from hazecast.launcher.attaching import database

    require_writable(file)
    with database(data_dir, to_fill=False) as engine:
        rows = back_up(engine, file).rows
    terminal.out.print(f"Wrote {file}: {rows['stations']:,} stations and {rows['readings']:,} readings.")


def restore(file: Annotated[Path, Argument(exists=True, dir_okay=False)], data_dir: DataDir = None) -> None:
    """Load a backup into a new data folder, or into the empty database at HAZECAST_DATABASE_URL."""
    from hazecast import backups
    from hazecast.launcher.attaching import database

    with database(data_dir, to_fill=True) as engine:
        manifest = backups.restore(engine, file)
    terminal.out.print(
        f"Restored {manifest.rows['readings']:,} readings, as of {manifest.created_at:%Y-%m-%d %H:%M} UTC."
    )
