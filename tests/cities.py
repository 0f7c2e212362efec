"""Synthetic cities, as cubes and as files."""

from datetime import UTC, datetime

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
    table = pl.DataFrame([station.model_dump() for station in stations]).rename({"id": "station"})
    table.write_csv(folder / "stations.csv")
    return folder / "readings.csv", folder / "stations.csv"
