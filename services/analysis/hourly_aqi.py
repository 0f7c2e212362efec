"""A station's hourly index from its stored readings."""

from datetime import UTC, datetime
from typing import Any

import numpy as np
import polars as pl
from sqlalchemy import Connection

from shared.aqi.reply import verdict, whole
from shared.aqi.standard import LOOKBACK_HOURS, Standard
from shared.readings.hourly import HOUR
from shared.readings.stations import Station
from shared.readings.table import TIME
from shared.readings.variables import POLLUTANTS
from shared.storage.readings import load_hourly


def hourly_aqi(
    connection: Connection, station: Station, standard: Standard, start: datetime, end: datetime
) -> list[dict[str, Any]]:
    """A row for each hour that has a sub-index. A running mean can give one to an hour without a reading."""
    hourly = load_hourly(connection, [station], start - LOOKBACK_HOURS * HOUR, end)
    # Only the hours that a reading reaches are laid out, so a gap of years costs nothing.
    reached = hourly["time"].to_numpy()[:, None] + np.arange(LOOKBACK_HOURS + 1) * np.timedelta64(1, "h")
    times = pl.Series("time", np.unique(reached)).cast(TIME)
    table = times.to_frame().join(hourly, on="time", how="left", maintain_order="left")
    concentrations = table.select(POLLUTANTS).to_numpy()
    index = standard.hourly(concentrations[None])
    begun = (times <= datetime.now(UTC)).to_numpy() | ~np.isnan(concentrations).all(axis=-1)
    listed = (
        ((times >= start) & (times < end)).to_numpy() & begun & ~np.isnan(index.sub_indices[0]).all(axis=-1)
    )
    columns = (array[0, listed].tolist() for array in index)
    return [
        {
            "time": time,
            "aqi": whole(value),
            **verdict(standard, value, dominant),
            "sub_indices": dict(zip(POLLUTANTS, map(whole, sub_indices), strict=True)),
        }
        for time, value, sub_indices, dominant in zip(times.filter(listed), *columns, strict=True)
    ]
