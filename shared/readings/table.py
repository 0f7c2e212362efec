"""Text cells as typed readings, with a reason for every row that is refused."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import polars as pl
from pydantic import BaseModel, Field

from shared.errors import InputError
from shared.readings.cells import Layout, csv_cells, parse_file
from shared.readings.variables import VARIABLES

READINGS = Layout(required=("station", "time"), optional=VARIABLES)
TIME = pl.Datetime("us", "UTC")
SCHEMA = pl.Schema({"station": pl.String(), "time": TIME} | dict.fromkeys(VARIABLES, pl.Float64()))
TIME_FORMAT = "%Y-%m-%dT%H:%M:%S%.fZ"
SHOWN_FAULTS = 10
YEARS = range(1900, 2200)
# How far a sender's clock may run ahead of ours.
CLOCK_DRIFT = timedelta(minutes=5)


class Rejection(BaseModel):
    row: int = Field(description="Counted from 1, without the header or blank rows.")
    line: int | None = Field(description="The line in a CSV body.")
    reason: str

    def __str__(self) -> str:
        return f"line {self.line}: {self.reason}" if self.line else f"row {self.row}: {self.reason}"


def list_faults(faults: Sequence[object]) -> str:
    more = [f"and {len(faults) - SHOWN_FAULTS:,} more"] if len(faults) > SHOWN_FAULTS else []
    return "".join(f"\n  {fault}" for fault in [*faults[:SHOWN_FAULTS], *more])


class Parsed(NamedTuple):
    """`table` has every row: `row`, `line`, `fault` and the typed columns."""

    table: pl.DataFrame

    @property
    def accepted(self) -> pl.DataFrame:
        return self.table.filter(pl.col("fault").is_null())

    @property
    def rejected(self) -> list[Rejection]:
        faulty = self.table.select("row", "line", reason="fault").drop_nulls("reason")
        return [Rejection(**row) for row in faulty.iter_rows(named=True)]

    def only_stations(self, known: Iterable[str], advice: str) -> "Parsed":
        station = pl.col("station")
        unknown = pl.when(~station.is_in(pl.Series(list(known), dtype=pl.String).implode())).then(
            pl.format("station: unknown station '{}'; {}", station.str.head(100), pl.lit(advice))
        )
        return Parsed(self.table.with_columns(fault=pl.coalesce("fault", unknown)))


def parse_time(text: str) -> datetime:
    try:
        time = datetime.fromisoformat(text.upper())
    except ValueError:
        raise InputError(f"{text[:40]!r} is not an ISO 8601 time such as 2026-07-10T14:00:00+08:00") from None
    if time.tzinfo is None:
        raise InputError(f"{text!r} has no UTC offset; add one, such as +08:00 or Z")
    if time.year not in YEARS:
        raise InputError(f"{text!r} is not between the years {YEARS[0]} and {YEARS[-1]}")
    return time.astimezone(UTC)


def parse_readings(cells: pl.DataFrame) -> Parsed:
    return parse_cells(cells, required=READINGS.required, times=["time"], numbers=VARIABLES)


def parse_cells(
    cells: pl.DataFrame, *, required: Sequence[str], times: Sequence[str], numbers: Sequence[str]
) -> Parsed:
    """Type the columns in `times` and `numbers`, and give each faulty row its first fault."""
    given = [name for name in numbers if cells[name].count()]
    table = cells.with_columns(_number(name).alias(f"{name} number") for name in given)
    for name in times:
        table = table.join(_parse_times(cells[name]), on=name, how="left", maintain_order="left")
    fault = pl.coalesce(
        "fault",
        *(pl.when(pl.col(name).is_null()).then(pl.lit(f"{name}: missing")) for name in required),
        *(f"{name} fault" for name in times),
        *(_number_fault(name) for name in given),
    )
    typed = {name: pl.col(f"{name} instant") for name in times} | {
        name: pl.col(f"{name} number") if name in given else pl.lit(None, pl.Float64) for name in numbers
    }
    return Parsed(table.with_columns(fault, **typed).select(cells.columns))


def _parse_times(texts: pl.Series) -> pl.DataFrame:
    """Stations share their times, so each spelling is parsed once."""
    name = texts.name
    rows: list[tuple[str, datetime | None, str | None]] = []
    for text in texts.drop_nulls().unique():
        try:
            rows.append((text, parse_time(text), None))
        except InputError as error:
            rows.append((text, None, f"{name}: {error}"))
    return pl.DataFrame(
        rows, {name: pl.String, f"{name} instant": TIME, f"{name} fault": pl.String}, orient="row"
    )


# One comma is a decimal mark, unless it could as well separate thousands.
_THOUSANDS_OR_DECIMAL = r"^[+-]?[1-9]\d{0,2},\d{3}$"


def _number(name: str) -> pl.Expr:
    return pl.col(name).str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)


def _number_fault(name: str) -> pl.Expr:
    text, number = pl.col(name), pl.col(f"{name} number")
    cause = (
        pl.when(text.str.contains(_THOUSANDS_OR_DECIMAL))
        .then(pl.lit("is ambiguous; write it with a decimal point and no thousands separator"))
        .when(number.is_null() & (text.str.to_lowercase() != "null"))
        .then(pl.lit("is not a number; leave a missing value empty or null"))
        .when(~number.is_finite())
        .then(pl.lit("is not a finite number; leave a missing value empty or null"))
    )
    return pl.concat_str(pl.lit(f"{name}: '"), text.str.head(40), pl.lit("' "), cause)


def merge_repeats(readings: pl.DataFrame) -> pl.DataFrame:
    """One row for each station and time. As in storage, a later value wins and a gap erases nothing."""
    readings = readings.select(SCHEMA.names())
    if readings.n_unique(["station", "time"]) == len(readings):
        return readings
    return readings.group_by("station", "time", maintain_order=True).agg(pl.all().drop_nulls().last())


def read_readings(path: Path) -> Parsed:
    return parse_file(path, lambda data: parse_readings(csv_cells(data, READINGS)))


def to_csv(readings: pl.DataFrame, *, header: bool = True) -> str:
    return readings.select(SCHEMA.names()).write_csv(include_header=header, datetime_format=TIME_FORMAT)
