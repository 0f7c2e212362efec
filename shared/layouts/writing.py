"""Batches as canonical CSV."""

from collections.abc import Iterable
from typing import IO

import polars as pl

from shared.layouts.reader import Batch
from shared.readings.table import RAW_SCHEMA, SCHEMA, TIME_FORMAT, in_schema, merge_repeats
from shared.readings.variables import CHANNEL_GAP

# Stacked blocks are merged until they make this many rows, so that a small file has one row for each time.
MERGED_ROWS = 50_000


def write_canonical(batches: Iterable[Batch], out: IO[bytes]) -> None:
    """A station and time may have several rows, each with some of its values."""
    schema: pl.Schema | None = None
    held: list[pl.DataFrame] = []

    def flush(*, merge: bool) -> None:
        nonlocal schema
        rows = pl.concat(held, how="diagonal")
        rows, is_first = merge_repeats(rows) if merge else rows, schema is None
        schema = schema or (RAW_SCHEMA if CHANNEL_GAP in rows.columns else SCHEMA)
        # Stations share their times, and a time is slow to spell.
        times = rows["time"].unique()
        spelled = pl.col("time").replace_strict(times, times.dt.to_string(TIME_FORMAT))
        in_schema(rows, schema).with_columns(spelled).write_csv(out, include_header=is_first)
        held.clear()

    for batch in batches:
        if len(rows := batch.parsed.accepted):
            held.append(rows)
        if sum(map(len, held)) >= MERGED_ROWS:
            flush(merge=len(held) > 1 or batch.plan.layout.shape != "wide")
    if held:
        flush(merge=True)
