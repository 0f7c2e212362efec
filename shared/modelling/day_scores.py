"""Brier scores of the daily probabilities, for a backtest."""

import numpy as np

from shared.aqi.standard import LOOKBACK_HOURS, Standard
from shared.modelling.days import SampledDay, by_day
from shared.modelling.features import Indices
from shared.modelling.forecasting import Forecasts
from shared.modelling.model import Model, in_pollutant_order
from shared.modelling.paths import sample_paths
from shared.readings.cube import Cube
from shared.readings.trailing import Floats
from shared.readings.variables import POLLUTANTS

SCORED_FORECASTS = 600
DAYS = ("tomorrow", "the day after")


def brier_scores(
    cube: Cube, origins: Indices, forecasts: Forecasts, model: Model, standard: Standard
) -> list[tuple[str, str, int, float, float, float]]:
    """For each event and day: the count, then the scores of the forecast, persistence and the base rate.

    Persistence repeats the last 24 hours. The base rate is that of the scored days themselves, which no
    forecaster could have known.
    """
    values, horizon = cube.select(POLLUTANTS).values, forecasts.quantiles.shape[2]
    pairs = np.argwhere(cube.reported()[:, origins].T)
    found: dict[tuple[str, str], list[Floats]] = {}
    for place, row in np.random.default_rng(0).permutation(pairs)[:SCORED_FORECASTS]:
        origin, quantiles = (
            origins[place],
            in_pollutant_order(forecasts.variables, forecasts.quantiles[place, row]),
        )
        unforecast = 0 * quantiles[..., 0]  # NaN for what the station does not measure
        repeated = np.resize(values[row, origin - 23 : origin + 1], (horizon, len(POLLUTANTS)))
        rivals = np.stack([repeated, values[row, origin + 1 : origin + 1 + horizon]]) + unforecast
        paths = np.concatenate([sample_paths(quantiles, model.arrays["paths"]), rivals])
        recent = values[row, origin + 1 - LOOKBACK_HOURS : origin + 1]
        days = by_day(paths, recent, cube.time_at(origin), cube.stations[row].timezone, standard)
        for label, day in zip(DAYS, (day for day in days if not day.hours_observed), strict=False):
            for event, outcomes in _outcomes(day, standard).items():
                if not np.isnan(outcomes).any():
                    found.setdefault((event, label), []).append(
                        np.stack([outcomes[:-2].mean(axis=0), *outcomes[-2:]])
                    )
    rows = []
    for (event, label), cases in sorted(found.items(), key=lambda item: (item[0][0], DAYS.index(item[0][1]))):
        forecast, persistence, happened = np.stack(cases, axis=1)
        ours, naive, base = (
            ((odds - happened) ** 2).sum(axis=1).mean()
            for odds in (forecast, persistence, happened.mean(axis=0))
        )
        rows.append((event, label, len(cases), ours, naive, base))
    return rows


def _outcomes(day: SampledDay, standard: Standard) -> dict[str, Floats]:
    """(path, outcome): 1 where it happens on that path."""
    limits = standard.limit("pm25", "24h"), standard.limit("o3", "8h")
    tops = [category.top for category in standard.categories]
    events = {
        "AQI category": (
            day.aqi.value,
            np.searchsorted(tops, day.aqi.value)[:, None] == np.arange(len(tops)),
        ),
        f"24-hour PM2.5 above {limits[0]:.0f}": (day.pm25, day.pm25[:, None] > limits[0]),
        f"8-hour ozone above {limits[1]:.0f}": (day.o3, day.o3[:, None] > limits[1]),
    }
    return {
        name: np.where(np.isnan(value)[:, None], np.nan, happens) for name, (value, happens) in events.items()
    }
