"""Reading stored weather and declared inputs."""

import polars as pl
from sqlalchemy import Connection

from shared.readings.covariates import COVARIATES
from shared.readings.cube import Cube
from shared.storage.copying import copy_out, microseconds

_ROWS = f"""
    SELECT variable, station, {microseconds("time")}, {microseconds("issued")}, value FROM covariates
    WHERE network = %s AND time >= %s
"""


def load_covariates(connection: Connection, cube: Cube) -> pl.DataFrame:
    """Those of the cube's network from its first hour on, whenever they were issued."""
    return copy_out(connection, _ROWS, (cube.stations[0].network, cube.start), COVARIATES)
