import sys
from importlib import import_module

from typer import Typer

from shared.errors import HazecastError

# Each panel of the help, with the modules that hold its commands and groups of commands.
_PANELS = {
    "Running the platform": {
        "running": "up serve worker scheduler",
        "upkeep": "migrate doctor backup restore",
    },
    "With the server at HAZECAST_URL and HAZECAST_KEY": {
        "importing": "import_ openaq",
        "remote": "train forecast",
        "exporting": "export",
        "admin": "audit",
    },
    "On files, with no server": {
        "converting": "convert",
        "backtesting": "backtest",
        "alerting": "replay",
        "reporting": "report",
        "research": "decompose reproduce",
    },
    "Administering that server": {
        "admin": "keys stations devices jobs models",
        "alerting": "rules alerts endpoints",
    },
}


def build_app(wanted: str = "") -> Typer:
    """With only the `wanted` command if there is one, as loading the others would double its start-up."""
    app = Typer(
        callback=lambda: None,
        help="Self-hosted 72-hour air-quality forecasts.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    entries = {
        attribute.rstrip("_"): (panel, module, attribute)
        for panel, modules in _PANELS.items()
        for module, attributes in modules.items()
        for attribute in attributes.split()
    }
    for name in [wanted] if wanted in entries else entries:
        panel, module, attribute = entries[name]
        command = getattr(import_module(f"hazecast.commands.{module}"), attribute)
        if isinstance(command, Typer):
            app.add_typer(command, name=name, rich_help_panel=panel)
        else:
            app.command(name, rich_help_panel=panel)(command)
    return app


def main() -> None:
    try:
        build_app(*sys.argv[1:2])(prog_name="hazecast")
    except Exception as error:
        from hazecast_client import ApiError

        if not isinstance(error, HazecastError | ApiError | OSError):
            raise
        sys.exit(f"error: {error}")
