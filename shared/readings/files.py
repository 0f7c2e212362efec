"""Whole files, for the commands that need no server. A result on part of one would mislead, so any bad
row is an error.
"""

import logging
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from statistics import mode

import polars as pl

from shared.errors import InputError
from shared.layouts.options import FileOptions
from shared.layouts.summary import Survey
from shared.readings.correction import corrected
from shared.readings.covariates import NO_COVARIATES, as_covariates, read_inputs, read_weather
from shared.readings.cube import Cube
from shared.readings.geography import centre_of
from shared.readings.hourly import hourly_means
from shared.readings.quality import with_flags, without_flagged
from shared.readings.stations import Station, read_stations
from shared.readings.table import RAW_SCHEMA, Parsed, in_schema, list_faults, merge_repeats
from shared.tables.containers import naming

log = logging.getLogger(__name__)


def _sound_rows(path: Path, read: Callable[[Path], Parsed]) -> pl.DataFrame:
    parsed = read(path)
    if faults := parsed.rejected:
        raise InputError(f"{path} has rows that cannot be read:{list_faults(faults)}")
    return parsed.accepted


def read_readings(path: Path) -> pl.DataFrame:
    """Any export that needs no options, in RAW_SCHEMA."""
    survey = Survey(FileOptions())
    with naming(path), path.open("rb") as file:
        rows = pl.concat(in_schema(batch.parsed.accepted, RAW_SCHEMA) for batch in survey.batches(file))
    if survey.rejected:
        raise InputError(
            f"{path} has rows that cannot be read:{list_faults(survey.rejected, survey.rejected_rows)}"
        )
    return rows


def load_covariates(weather: Path | None, inputs: Path | None) -> pl.DataFrame:
    given = [(path, read) for path, read in ((weather, read_weather), (inputs, read_inputs)) if path]
    return pl.concat([NO_COVARIATES, *(as_covariates(_sound_rows(path, read)) for path, read in given)])


def load_cube(
    readings: Path,
    stations: Path | None,
    station: str | None = None,
    *,
    exactly_those: bool = False,
    timezone: str | None = None,
) -> Cube:
    """The stations that have readings, or the one named, or exactly those of the stations file."""
    rows = read_readings(readings)
    reporting, listed = set(rows["station"].unique()), read_stations(stations) if stations else []
    if station is not None and station not in reporting:
        raise InputError(f"{readings} has no station {station!r}; it has {', '.join(sorted(reporting)[:20])}")
    known = [each for each in listed if each.id in reporting]
    if stations and not known:
        raise InputError(f"{stations} lists none of the stations of {readings}, such as {min(reporting)!r}")
    unlisted = sorted(reporting - {each.id for each in known})
    if known and unlisted:
        fate = (
            "left out"
            if exactly_those
            else "taken to be hourly, at the network's centre and in its time zone"
        )
        log.warning("%s does not list %s: %s", stations, ", ".join(map(repr, unlisted[:20])), fate)
    known = listed if exactly_those else known + _stand_ins(unlisted, known, rows, timezone)
    measured = merge_repeats(rows).filter(pl.col("time") <= datetime.now(UTC))
    hourly = corrected(hourly_means(without_flagged(with_flags(measured, known)), known), known)
    known = [each for each in known if station in (None, each.id)]
    return Cube.from_hourly(hourly.filter(pl.col("station").is_in([each.id for each in known])), known)


def _stand_ins(
    ids: list[str], known: list[Station], readings: pl.DataFrame, timezone: str | None
) -> list[Station]:
    """With no station known, hours begin where the rows do."""
    if known:
        (latitude, longitude), zone = centre_of(known), mode(each.timezone for each in known)
    else:
        zones, minutes = {30: "Asia/Kolkata", 15: "Asia/Kathmandu"}, readings["time"].dt.minute().unique()
        latitude, longitude, zone = 0, 0, zones.get(minutes[0], "UTC") if len(minutes) == 1 else "UTC"
    return [
        Station.model_construct(
            id=name, name=name, latitude=latitude, longitude=longitude, timezone=timezone or zone
        )
        for name in ids
    ]
