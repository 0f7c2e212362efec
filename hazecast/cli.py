import sys

import typer

from hazecast.commands import (
    admin,
    alerting,
    backtesting,
    converting,
    exporting,
    importing,
    remote,
    reporting,
    research,
    running,
    upkeep,
)
from hazecast.commands.flags import Command
from hazecast_client import ApiError
from shared.errors import HazecastError

app = typer.Typer(
    help="Self-hosted 72-hour air-quality forecasts.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _add(panel: str, *commands: Command) -> None:
    for command in commands:
        app.command(command.__name__.rstrip("_"), rich_help_panel=panel)(command)


_add(
    "Running the platform",
    running.up,
    running.serve,
    running.worker,
    running.scheduler,
    upkeep.migrate,
    upkeep.doctor,
    upkeep.backup,
    upkeep.restore,
)
_add(
    "With the server at HAZECAST_URL and HAZECAST_KEY",
    importing.import_,
    importing.openaq,
    remote.train,
    remote.forecast,
    exporting.export,
    admin.audit,
)
_add(
    "On files, with no server",
    converting.convert,
    backtesting.backtest,
    alerting.replay,
    reporting.report,
    research.decompose,
    research.reproduce,
)
for _module, _groups in ((admin, "keys stations devices jobs models"), (alerting, "rules alerts endpoints")):
    for _name in _groups.split():
        app.add_typer(getattr(_module, _name), name=_name, rich_help_panel="Administering that server")


def main() -> None:
    try:
        app(prog_name="hazecast")
    except (HazecastError, ApiError, OSError) as error:
        sys.exit(f"error: {error}")
