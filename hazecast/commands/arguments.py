"""Arguments that several commands take."""

import os
from datetime import datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from shared.aqi.ids import StandardId
from shared.errors import InputError

# Each worker holds its own copy of the training examples.
DEFAULT_WORKERS = min(os.cpu_count() or 1, 4)

DataDir = Annotated[Path | None, Option(file_okay=False, help="Default: hazecast in your user data folder.")]
Readings = Annotated[Path, Argument(help="Canonical CSV, plain or .gz.", exists=True, dir_okay=False)]
Workers = Annotated[
    int, Option(min=1, help="Processes that train side by side. It does not change the result.")
]
Standard = Annotated[StandardId, Option(help="The standard of the AQI.")]
Network = Annotated[str | None, Option(help="Default: the key's, else default.")]
Weather = Annotated[
    Path | None, Option(exists=True, dir_okay=False, help="CSV of issued, time and weather variables.")
]
Inputs = Annotated[
    Path | None, Option(exists=True, dir_okay=False, help="The same, with a column for each further input.")
]


def parsed_time(flag: str, text: str) -> datetime:
    from shared.readings.table import parse_time

    try:
        return parse_time(text)
    except InputError as error:
        raise InputError(f"{flag}: {error}") from None


def require_writable(*paths: Path | None) -> None:
    """Checked first, so that minutes of work are not lost at the end."""
    for path in filter(None, paths):
        if not path.parent.is_dir() or path.is_dir():
            raise InputError(f"cannot write {path}: it must be a file in a folder that exists")
