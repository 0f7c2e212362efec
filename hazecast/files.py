"""Loading the files that offline commands take."""

from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from hazecast.terminal import list_faults
from shared.errors import InputError
from shared.readings.cube import Cube
from shared.readings.hourly import hourly_means
from shared.readings.stations import Station, read_stations
from shared.readings.table import merge_repeats, read_readings


def load_cube(readings: Path, stations: Path | None, station: str | None = None) -> Cube:
    """All stations, or the one named. A result on part of a file would mislead, so any bad row is an error.

    Without a stations file, readings are taken to be hourly, with hours that begin where the rows do.
    """
    parsed = read_readings(readings)
    known = read_stations(stations) if stations else _placeholders(parsed.accepted)
    parsed = parsed.only_stations((each.id for each in known), f"it is not in {stations}")
    if faults := parsed.rejected:
        raise InputError(f"{readings} has rows that cannot be read:{list_faults(faults)}")
    reporting = set(parsed.accepted["station"].unique())
    if station is not None and station not in reporting:
        raise InputError(f"{readings} has no station {station!r}; it has {', '.join(sorted(reporting)[:20])}")
    known = [each for each in known if each.id in reporting and station in (None, each.id)]
    measured = merge_repeats(parsed.accepted).filter(pl.col("time") <= datetime.now(UTC))
    return Cube.from_hourly(hourly_means(measured, known), known)


def _placeholders(readings: pl.DataFrame) -> list[Station]:
    zones = {30: "Asia/Kolkata", 15: "Asia/Kathmandu"}
    minutes = readings["time"].dt.minute().unique()
    zone = zones.get(minutes[0], "UTC") if len(minutes) == 1 else "UTC"
    return [
        Station.model_construct(id=name, name=name, latitude=0, longitude=0, timezone=zone)
        for name in readings["station"].unique().sort()
    ]


def require_writable(path: Path) -> None:
    """Checked first, so that minutes of work are not lost at the end."""
    if not path.parent.is_dir() or path.is_dir():
        raise InputError(f"cannot write {path}: it must be a file in a folder that exists")
