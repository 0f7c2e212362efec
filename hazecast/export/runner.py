"""Forecast from the newest finished hour of the readings, and print it as CSV."""

# This file is a bundle's __main__.py, so it may import only the numerical part of `shared`.

import sys
from argparse import ArgumentParser
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import polars as pl

from shared.errors import HazecastError, InputError
from shared.modelling.forecast_file import forecast_table
from shared.modelling.forecasting import forecast
from shared.modelling.model import Model
from shared.readings.files import load_covariates, load_cube
from shared.readings.hourly import HOUR
from shared.readings.table import TIME_FORMAT

MODEL_FILE, STATIONS_FILE = "model.safetensors", "stations.csv"


def forecast_from(folder: Path, readings: Path, weather: Path | None, inputs: Path | None) -> pl.DataFrame:
    model = Model.from_bytes((folder / MODEL_FILE).read_bytes())
    model.arrays.update({path.stem: np.fromfile(path, np.uint8) for path in folder.glob("*.onnx")})
    cube = load_cube(readings, folder / STATIONS_FILE, exactly_those=True)
    cube = cube.with_covariates(load_covariates(weather, inputs)).during(None, datetime.now(UTC) - HOUR)
    if not len(origin := np.flatnonzero(cube.reported().any(axis=0))[-1:]):
        raise InputError(f"{readings} has no finished hour with a pollutant")
    forecasts = forecast(model, cube, origin)
    if (
        forecasts.weather_hours is not None
        and (hours := forecasts.weather_hours.min()) < model.description.horizon
    ):
        print(f"A weather forecast covers {hours} hours; the rest is forecast without one.", file=sys.stderr)
    return forecast_table(cube, origin, forecasts)


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("readings", type=Path, help="canonical CSV; the last 40 days are used")
    parser.add_argument("--weather", type=Path, help="weather forecasts, as CSV")
    parser.add_argument("--inputs", type=Path, help="declared inputs, as CSV")
    try:
        table = forecast_from(Path(__file__).parent, **vars(parser.parse_args()))
    except HazecastError as error:
        sys.exit(f"error: {error}")
    table.write_csv(sys.stdout, datetime_format=TIME_FORMAT)
