"""Synthetic cities, as cubes and as files."""

from datetime import UTC, datetime

import numpy as np
import polars as pl

from shared.readings.cube import Cube
from shared.readings.synthetic import synthetic_city
from shared.readings.table import to_csv

END = datetime(2024, 3, 1, tzinfo=UTC)


def city_cube(**options):
    stations, readings = synthetic_city(END, **options)
    return Cube.from_hourly(readings, stations)


def write_city(folder, stations, readings):
    """Returns the paths of the readings and the stations."""
    (folder / "readings.csv").write_text(to_csv(readings))
    table = pl.DataFrame([station.model_dump(exclude={"calibrations"}) for station in stations]).rename(
        {"id": "station"}
    )
    table.write_csv(folder / "stations.csv")
    return folder / "readings.csv", folder / "stations.csv"


def foresight(cube, origins, hours=72, **columns):
    """Perfect forecasts from each origin, as rows of a weather file. `columns` name what to copy."""
    means = {name: np.nanmean(cube.series(source), axis=0) for name, source in columns.items()}
    rows = [
        {"issued": cube.time_at(origin), "time": cube.time_at(hour), "station": None}
        | {name: float(np.nan_to_num(series[hour], nan=np.nanmean(series))) for name, series in means.items()}
        for origin in origins
        for hour in range(origin + 1, min(origin + 1 + hours, cube.hours))
    ]
    return pl.DataFrame(rows, schema_overrides={"station": pl.String})


def with_telling_pressure(readings):
    """Pressure that rises with the day's haze, so that a forecast of it is worth having."""
    haze = pl.col("pm25").log().rolling_mean(12, min_samples=1, center=True).over("station")
    return readings.with_columns(pressure=960 + 15 * haze)
