"""Values from outside the stations, each with the time at which it became known.

They are weather forecasts, past weather, and the further inputs that a network declares.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from shared.errors import InputError
from shared.readings.cells import Columns, read_cells
from shared.readings.table import CLOCK_DRIFT, Parsed
from shared.readings.variables import QUANTITIES, VARIABLES, WEATHER
from shared.tables.containers import naming
from shared.tables.numbers import read_numbers
from shared.tables.times import TIME, Clock

MAX_INPUTS = 8
_RESERVED = ("aqi", "row", "line", "fault", "variable", "value", "wind_east", "wind_north")
WHOLE_NETWORK = ""
KEYS = ("variable", "station", "time", "issued")
# A row whose `issued` is not before its `time` is an observation; any other is a forecast.
COVARIATES = pl.Schema(
    {"variable": pl.String(), "station": pl.String(), "time": TIME, "issued": TIME, "value": pl.Float64()}
)
NO_COVARIATES = COVARIATES.to_frame()
IS_FORECAST = pl.col("issued") < pl.col("time")


def columns_of(variables: Sequence[str]) -> Columns:
    return Columns(required=("time",), optional=("issued", "station", *variables))


def require_free_name(name: str, taken: Sequence[str]) -> None:
    if not re.fullmatch("[a-z][a-z0-9_]{0,39}", name):
        raise InputError(
            f"{name[:40]!r} cannot name an input: use a to z, then up to 39 of a to z, 0 to 9 and _"
        )
    if clash := columns_of([*VARIABLES, *_RESERVED, *taken]).column_for(name):
        raise InputError(f"{name!r} cannot name an input, as {clash!r} is taken")


def _typed(cells: pl.DataFrame, variables: Sequence[str]) -> pl.DataFrame:
    numbers, number_faults = read_numbers(cells.select(variables))
    faults, clock = (
        [pl.col("fault"), pl.when(pl.col("time").is_null()).then(pl.lit("time: missing"))],
        Clock(),
    )
    times = {}
    for name in ("time", "issued"):
        times[name], time_faults = clock.read(cells[name])
        # These tables take no options.
        faults.append(
            pl.concat_str(pl.lit(f"{name}: "), time_faults.str.replace(r"(, or|;) set the option.*", ""))
        )
    return cells.with_columns(*numbers, pl.coalesce(*faults, number_faults), **times)


def parse_covariates(cells: pl.DataFrame, variables: Sequence[str], observed: Iterable[str] = ()) -> Parsed:
    """A row without `issued` is an observation. The variables in `observed` cannot be known ahead."""
    table = _typed(cells, variables)
    latest = datetime.now(UTC) + CLOCK_DRIFT
    faults = {
        "issued: it lies in the future": pl.col("issued") > latest,
        "issued: missing, and a value for a future time needs it": pl.col("issued").is_null()
        & (pl.col("time") > latest),
    }
    for name in observed:
        faults[f"{name}: it is declared as observed, so it cannot be issued before its time"] = (
            IS_FORECAST & pl.col(name).is_not_null()
        )
    for name in QUANTITIES.keys() & variables:
        unit, lowest, highest = QUANTITIES[name]
        faults[f"{name}: outside {lowest:g} to {highest:g} {unit}"] = ~pl.col(name).is_between(
            lowest, highest
        )
    fault = pl.coalesce("fault", *(pl.when(faults[reason]).then(pl.lit(reason)) for reason in sorted(faults)))
    return Parsed(table.with_columns(fault, issued=pl.coalesce("issued", "time")))


def as_covariates(rows: pl.DataFrame) -> pl.DataFrame:
    """From a column for each variable to a row for each value. A later value replaces an earlier one."""
    values = rows.drop("row", "line", "fault", strict=False).with_columns(
        pl.col("station").fill_null(WHOLE_NETWORK)
    )
    values = values.unpivot(index=KEYS[1:]).drop_nulls("value").select(COVARIATES.names())
    return values.unique(KEYS, keep="last", maintain_order=True)


def read_weather(path: Path) -> Parsed:
    with naming(path), path.open("rb") as file:
        return parse_covariates(read_cells(file, columns_of(WEATHER)), WEATHER)


def _input_names(headings: list[str]) -> list[str]:
    names = [heading.lower() for heading in headings]
    if not 0 < len(names) <= MAX_INPUTS:
        raise InputError(f"it must have from 1 to {MAX_INPUTS} inputs, and has {len(names)}")
    for place, name in enumerate(names):
        require_free_name(name, names[:place])
    return names


def read_inputs(path: Path) -> Parsed:
    """Each further column of the header names an input."""
    keys = columns_of([])
    with naming(path), path.open("rb") as file:
        cells = read_cells(file, replace(keys, further=_input_names))
        return parse_covariates(cells, cells.drop("row", "line", "fault", *keys.columns).columns)
