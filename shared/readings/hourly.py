"""Readings as clock hours. Storage and files both pass through here."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import polars as pl

from shared.readings.stations import Station
from shared.readings.variables import VARIABLES

HOUR = timedelta(hours=1)
COMPLETE_SHARE = 0.75


def hour_of(time: datetime, offset_minutes: int) -> datetime:
    """The start of the clock hour that holds `time`."""
    offset = timedelta(minutes=offset_minutes)
    return (time.astimezone(UTC) - offset).replace(minute=0, second=0, microsecond=0) + offset


def hour_from(time: datetime, offset_minutes: int) -> datetime:
    """The first start of a clock hour at or after `time`."""
    return hour_of(time - timedelta.resolution, offset_minutes) + HOUR


def hourly_means(readings: pl.DataFrame, stations: Sequence[Station]) -> pl.DataFrame:
    """From sorted rows. An hour's value needs a reading in three quarters of its intervals."""
    clocks = pl.DataFrame(
        [(s.id, timedelta(minutes=s.hour_offset_minutes), 60 // s.interval_minutes) for s in stations],
        {"station": pl.String, "offset": pl.Duration("us"), "expected": pl.Int64},
        orient="row",
    )
    table = readings.join(clocks, on="station", maintain_order="left")
    hour = (pl.col("time") - pl.col("offset")).dt.truncate("1h") + pl.col("offset")
    if table.select(((pl.col("time") == hour) & (pl.col("expected") == 1)).all()).item():
        return table.drop("offset", "expected")
    needed = pl.col("expected").first() * COMPLETE_SHARE
    # A bit for each interval, so that a burst of readings does not pass for an hour.
    interval = ((pl.col("time") - hour).dt.total_minutes() * pl.col("expected") // 60).cast(pl.UInt32)
    table = table.with_columns(bit=pl.lit(2, pl.UInt64).pow(interval))
    filled = {
        name: (pl.col("bit") * pl.col(name).is_not_null()).bitwise_or().bitwise_count_ones()
        for name in VARIABLES
    }
    return table.group_by("station", hour, maintain_order=True).agg(
        pl.when(filled[name] >= needed).then(_over_the_hour(name)).alias(name) for name in VARIABLES
    )


def _over_the_hour(name: str) -> pl.Expr:
    column = pl.col(name)
    if name == "precipitation":
        return column.sum()
    if name == "wind_direction":
        bearing = pl.arctan2(column.radians().sin().mean(), column.radians().cos().mean()).degrees()
        return pl.when(column.count() == 1).then(column.max()).otherwise((bearing.round(9) % 360).round(9))
    return column.mean()
