"""Reading stored weather and declared inputs."""

import polars as pl
from sqlalchemy import Connection

from shared.readings.covariates import COVARIATES
from shared.readings.cube import Cube
from shared.storage.copying import copy_out, microseconds

_ROWS = f"""
    SELECT variable, station, {microseconds("time")}, {microseconds("issued")}, value FROM covariates
    WHERE network = %s AND time >= %s AND issued < %s
"""


def with_covariates(connection: Connection, cube: Cube) -> Cube:
    """The cube of a network, with what had been issued for it by its end."""
    bounds = cube.stations[0].network, cube.start, cube.time_at(cube.hours)
    rows: pl.DataFrame = copy_out(connection, _ROWS, bounds, COVARIATES)
    return cube.with_covariates(rows)
