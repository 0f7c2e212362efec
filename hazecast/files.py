"""Loading the files that offline commands take."""

from datetime import UTC, datetime
from pathlib import Path
from statistics import mode

import polars as pl

from hazecast.terminal import err, list_faults
from shared.errors import InputError
from shared.readings.cube import Cube
from shared.readings.geography import centre_of
from shared.readings.hourly import hourly_means
from shared.readings.stations import Station, read_stations
from shared.readings.table import merge_repeats, read_readings


def load_cube(readings: Path, stations: Path | None, station: str | None = None) -> Cube:
    """All stations, or the one named. A result on part of a file would mislead, so any bad row is an error."""
    parsed = read_readings(readings)
    if faults := parsed.rejected:
        raise InputError(f"{readings} has rows that cannot be read:{list_faults(faults)}")
    reporting = set(parsed.accepted["station"].unique())
    if station is not None and station not in reporting:
        raise InputError(f"{readings} has no station {station!r}; it has {', '.join(sorted(reporting)[:20])}")
    known = [each for each in read_stations(stations) if each.id in reporting] if stations else []
    if stations and not known:
        raise InputError(f"{stations} lists none of the stations of {readings}, such as {min(reporting)!r}")
    unlisted = sorted(reporting - {each.id for each in known})
    if known and unlisted:
        err.print(
            f"{stations} does not list {', '.join(map(repr, unlisted[:20]))}: "
            "taken to be hourly, at the centre of the network and in its time zone"
        )
    known += _stand_ins(unlisted, known, parsed.accepted)
    known = [each for each in known if station in (None, each.id)]
    measured = merge_repeats(parsed.accepted).filter(pl.col("time") <= datetime.now(UTC))
    return Cube.from_hourly(hourly_means(measured, known), known)


def _stand_ins(ids: list[str], known: list[Station], readings: pl.DataFrame) -> list[Station]:
    """With no station known, hours begin where the rows do."""
    if known:
        (latitude, longitude), zone = centre_of(known), mode(each.timezone for each in known)
    else:
        zones, minutes = {30: "Asia/Kolkata", 15: "Asia/Kathmandu"}, readings["time"].dt.minute().unique()
        latitude, longitude, zone = 0, 0, zones.get(minutes[0], "UTC") if len(minutes) == 1 else "UTC"
    return [
        Station.model_construct(id=name, name=name, latitude=latitude, longitude=longitude, timezone=zone)
        for name in ids
    ]


def require_writable(path: Path) -> None:
    """Checked first, so that minutes of work are not lost at the end."""
    if not path.parent.is_dir() or path.is_dir():
        raise InputError(f"cannot write {path}: it must be a file in a folder that exists")
