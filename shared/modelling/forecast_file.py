"""A backtest's forecasts as a table: one row for each station, origin, lead and variable."""

from pathlib import Path

import numpy as np
import polars as pl

from shared.errors import InputError
from shared.modelling.features import Indices
from shared.modelling.forecasting import Forecasts
from shared.modelling.model import QUANTILES
from shared.modelling.recipes import HORIZON
from shared.readings.cube import Cube
from shared.readings.trailing import Floats
from shared.tables.times import TIME


def forecast_table(cube: Cube, origins: Indices, forecasts: Forecasts) -> pl.DataFrame:
    """One row for each station, origin, lead and variable."""
    present = ~np.isnan(forecasts.quantiles[..., 0])
    origin, station, lead, variable = np.nonzero(present)
    keys = {
        "station": pl.Series([each.id for each in cube.stations]).gather(station),
        "origin": pl.Series([cube.time_at(hour) for hour in origins], dtype=TIME).gather(origin),
        "lead": (lead + 1).astype(np.int16),
        "variable": pl.Series(forecasts.variables).gather(variable),
    }
    return pl.DataFrame(keys).hstack(
        pl.DataFrame(forecasts.quantiles[present], list(QUANTILES), orient="row")
    )


def read_forecasts(path: Path, cube: Cube) -> tuple[Indices, Floats]:
    """The origins, and (origin, station, lead, the cube's pollutant, quantile)."""
    try:
        table = (
            pl.read_parquet(path, glob=False)
            .filter(pl.col("variable") != "aqi")
            .select(
                pl.col("station").cast(pl.Enum([station.id for station in cube.stations])).to_physical(),
                pl.col("variable").cast(pl.Enum(cube.pollutants)).to_physical(),
                (pl.col("origin") - cube.start).dt.total_hours(),
                "lead",
                *QUANTILES,
            )
        )
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"{path} is not a forecast file for these readings: {str(error).splitlines()[0]}"
        ) from None
    table = table.filter(
        pl.col("origin").is_between(0, cube.hours - 1), pl.col("lead").is_between(1, HORIZON)
    )
    if table.is_empty():
        raise InputError(f"{path} has no forecast from the hours of these readings")
    origins, place = np.unique(table["origin"], return_inverse=True)
    quantiles = np.full(
        (len(origins), len(cube.stations), HORIZON, len(cube.pollutants), len(QUANTILES)), np.nan
    )
    quantiles[place, table["station"], table["lead"] - 1, table["variable"]] = table.select(list(QUANTILES))
    return origins, quantiles
