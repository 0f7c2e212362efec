"""Values from outside the stations, each with the time at which it became known.

They are weather forecasts, past weather, and the further inputs that a network declares.
"""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from shared.errors import InputError
from shared.readings.cells import Layout, csv_cells, other_headings, parse_file
from shared.readings.table import CLOCK_DRIFT, TIME, Parsed, parse_cells
from shared.readings.variables import QUANTITIES, VARIABLES, WEATHER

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


def layout_of(variables: Sequence[str]) -> Layout:
    return Layout(required=("time",), optional=("issued", "station", *variables))


def require_free_name(name: str, taken: Sequence[str]) -> None:
    if not re.fullmatch("[a-z][a-z0-9_]{0,39}", name):
        raise InputError(
            f"{name[:40]!r} cannot name an input: use a to z, then up to 39 of a to z, 0 to 9 and _"
        )
    if clash := layout_of([*VARIABLES, *_RESERVED, *taken]).column_for(name):
        raise InputError(f"{name!r} cannot name an input, as {clash!r} is taken")


def parse_covariates(cells: pl.DataFrame, variables: Sequence[str], observed: Iterable[str] = ()) -> Parsed:
    """A row without `issued` is an observation. The variables in `observed` cannot be known ahead."""
    table = parse_cells(cells, required=["time"], times=["time", "issued"], numbers=variables).table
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
    return parse_file(path, lambda data: parse_covariates(csv_cells(data, layout_of(WEATHER)), WEATHER))


def read_inputs(path: Path) -> Parsed:
    """Each further column of the header names an input."""

    def parse(data: bytes) -> Parsed:
        names = other_headings(data, layout_of([]))
        if not 0 < len(names) <= MAX_INPUTS:
            raise InputError(f"it must have from 1 to {MAX_INPUTS} inputs, and has {len(names)}")
        for place, name in enumerate(names):
            require_free_name(name, names[:place])
        return parse_covariates(csv_cells(data, layout_of(names)), names)

    return parse_file(path, parse)
