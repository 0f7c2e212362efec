"""The canonical table of readings, with a reason for every row that is refused."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import polars as pl
from pydantic import BaseModel, Field

from shared.errors import InputError
from shared.readings.variables import CHANNEL_GAP, VARIABLES
from shared.tables.times import TIME, YEARS

SCHEMA = pl.Schema({"station": pl.String(), "time": TIME} | dict.fromkeys(VARIABLES, pl.Float64()))
RAW_SCHEMA = pl.Schema(SCHEMA | {CHANNEL_GAP: pl.Float64()})
TIME_FORMAT = "%Y-%m-%dT%H:%M:%S%.fZ"
SHOWN_FAULTS = 10
# How far a sender's clock may run ahead of ours.
CLOCK_DRIFT = timedelta(minutes=5)


class Rejection(BaseModel):
    row: int = Field(description="Counted from 1, without the header or blank rows.")
    line: int | None = Field(description="The line in a text, or the row in a sheet.")
    reason: str
    part: str | None = Field(None, description="The sheet, or the file in an archive.")

    def __str__(self) -> str:
        place = f"line {self.line}" if self.line else f"row {self.row}"
        return f"{self.part + ', ' if self.part else ''}{place}: {self.reason}"


def list_faults(faults: Sequence[object], count: int | None = None) -> str:
    """`count` is how many there are, if not all are given."""
    more = (count or len(faults)) - SHOWN_FAULTS
    return "".join(f"\n  {fault}" for fault in [*faults[:SHOWN_FAULTS], *[f"and {more:,} more"] * (more > 0)])


class Parsed(NamedTuple):
    """`table` has every row: `row`, `line`, `fault` and the typed columns."""

    table: pl.DataFrame

    @property
    def accepted(self) -> pl.DataFrame:
        return self.table.filter(pl.col("fault").is_null()) if self.table["fault"].count() else self.table

    @property
    def faulty(self) -> pl.DataFrame:
        faults = self.table.select("row", "line", reason="fault").drop_nulls("reason")
        return faults.unique(maintain_order=True).sort("row", maintain_order=True)

    @property
    def rejected(self) -> list[Rejection]:
        return [Rejection(**row) for row in self.faulty.iter_rows(named=True)]

    def only_stations(self, known: Iterable[str], advice: str) -> Parsed:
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


def in_schema(rows: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    return rows.select(
        name if name in rows.columns else pl.lit(None, kind).alias(name) for name, kind in schema.items()
    )


def merge_repeats(readings: pl.DataFrame) -> pl.DataFrame:
    """One row for each station and time. As in storage, a later value wins and a gap erases nothing."""
    readings = readings.select(name for name in RAW_SCHEMA if name in readings.columns)
    if readings.n_unique(["station", "time"]) == len(readings):
        return readings
    return readings.group_by("station", "time", maintain_order=True).agg(pl.all().last(ignore_nulls=True))


def to_csv(readings: pl.DataFrame, *, header: bool = True) -> str:
    return in_schema(readings, SCHEMA).write_csv(include_header=header, datetime_format=TIME_FORMAT)
