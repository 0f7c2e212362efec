"""Training on the past, forecasting from many origins, and scoring against what followed."""

from datetime import datetime

import numpy as np

from shared.errors import InputError
from shared.modelling import metrics
from shared.modelling.context import FRESH_HOURS
from shared.modelling.features import Indices
from shared.modelling.forecasting import MEDIAN, Forecasts
from shared.modelling.model import QUANTILES
from shared.readings.cube import Cube
from shared.readings.trailing import Floats, carried_forward

ByBand = dict[str, float | None]


def origins_from(cube: Cube, test_from: datetime, every: int, horizon: int) -> Indices:
    """From `test_from`, every so many hours, while a whole horizon of readings remains."""
    first = cube.hour_at(test_from)
    if cube.time_at(first) != test_from:
        raise InputError(f"{test_from.isoformat()} is not the start of a clock hour at these stations")
    if not 0 < first < cube.hours - horizon:
        raise InputError(
            f"the test must start after {cube.start.isoformat()} and at least {horizon} hours "
            f"before {cube.time_at(cube.hours - 1).isoformat()}, where the readings end"
        )
    return np.arange(first, cube.hours - horizon, every)


def truth_and_persistence(cube: Cube, origins: Indices, horizon: int) -> tuple[Floats, Floats]:
    """Both (origin, station, lead, variable). Nothing is scored after a day's silence."""
    last = carried_forward(cube.values, FRESH_HOURS)[:, origins, None].swapaxes(0, 1)
    truth = cube.values[:, origins[:, None] + np.arange(1, horizon + 1)].swapaxes(0, 1)
    return np.where(np.isnan(last), np.nan, truth), last


def mean_relative_error(cube: Cube, origins: Indices, forecasts: Forecasts) -> float | None:
    """Over the bands that could be scored."""
    truth, last = truth_and_persistence(
        cube.select(forecasts.variables), origins, forecasts.quantiles.shape[2]
    )
    ratios = metrics.relative_error(forecasts.quantiles[..., MEDIAN].astype(np.float64), last, truth)
    return metrics.over_targets(np.array(list(ratios.values()), dtype=np.float64))


def score(cube: Cube, origins: Indices, forecasts: Forecasts) -> dict[str, ByBand]:
    """Rows of a table whose columns are the bands of leads."""
    truth, last = truth_and_persistence(
        cube.select(forecasts.variables), origins, forecasts.quantiles.shape[2]
    )
    # In the forecasts' own precision, so that an observation on a bound counts as inside.
    truth = truth.astype(np.float32).astype(np.float64)
    level = {name: forecasts.quantiles[..., place].astype(np.float64) for place, name in enumerate(QUANTILES)}
    rows = {
        "MAE relative to persistence": metrics.relative_error(level["q50"], last, truth),
        "MAE on the highest tenth, relative": metrics.relative_error(
            level["q50"], last, metrics.highest_tenth(truth)
        ),
        "80% interval covers": metrics.coverage(level["q10"], level["q90"], truth),
        "90% interval covers": metrics.coverage(level["q05"], level["q95"], truth),
    }
    errors = {
        "model": metrics.band_means(abs(level["q50"] - truth)),
        "persistence": metrics.band_means(abs(last - truth)),
    }
    for place, variable in enumerate(forecasts.variables):
        for source, by_band in errors.items():
            rows[f"{variable} MAE, {source}"] = {
                band: metrics.over_targets(means[place : place + 1]) for band, means in by_band.items()
            }
    return rows
