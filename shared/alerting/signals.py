"""The quantity that a condition watches, in observations and in forecasts."""

from collections.abc import Iterator
from datetime import datetime
from math import ceil
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shared.alerting.condition import Condition
from shared.aqi.catalogue import STANDARDS, edition_at, hourly_index
from shared.aqi.day import MARGIN_HOURS, Day
from shared.aqi.standard import Index
from shared.modelling.forecasting import MEDIAN
from shared.modelling.paths import sample_paths
from shared.readings.cube import Cube
from shared.readings.hourly import HOUR
from shared.readings.trailing import Floats, carried_forward, shifted, trailing_mean
from shared.readings.variables import POLLUTANTS


class Signal(NamedTuple):
    hour: datetime  # of the station's newest reading behind it
    value: float  # by probability: the level that is exceeded with that chance
    onset: datetime | None = None  # when the first average above the threshold begins
    probability: float | None = None  # of exceeding the threshold


def series(condition: Condition, hours: Floats, start: datetime, timezone: str) -> Floats:
    """(series, hour) from (series, hour, the condition's pollutant). An average stands at its last hour."""
    if condition.average == "day":
        values = np.full(hours.shape[:2], np.nan)
        days = list(_days(condition, hours, start, timezone))
        if days:
            ends, daily = zip(*days, strict=True)
            values[:, ends] = _lowest_of_last(np.stack(daily, axis=1), condition.running)
        return values
    if condition.variable == "aqi":
        times = np.datetime64(round(start.timestamp()), "s") + np.arange(hours.shape[1]) * np.timedelta64(
            1, "h"
        )
        values = _index(condition, hourly_index(condition.standard, hours, times), hours)
    else:
        length = int(condition.average.removesuffix("h"))
        values = trailing_mean(hours[..., 0], length, needed=ceil(0.75 * length))
    return _lowest_of_last(np.where(np.isnan(hours).all(axis=-1), np.nan, values), condition.running)


def _lowest_of_last(values: Floats, count: int) -> Floats:
    return np.asarray(np.min([shifted(values, back) for back in range(count)], axis=0))


def _index(condition: Condition, index: Index, hours: Floats) -> Floats:
    """Without a pollutant that was lately there, an index can show bad air but not a recovery."""
    value = np.fmax(index.value, np.fmax.reduce(index.sub_indices, axis=-1))
    lately = carried_forward(hours, 24)
    if value.ndim == 1:
        lately = np.where(
            np.isin(POLLUTANTS, STANDARDS[condition.standard].pollutants), lately[:, -1], np.nan
        )
        lost = np.isnan(index.sub_indices) & ~np.isnan(lately)
    else:
        lost = np.isnan(hours) & ~np.isnan(lately)
    return np.where(lost.any(axis=-1) & (value <= condition.threshold), np.nan, value)


def _days(
    condition: Condition, hours: Floats, start: datetime, timezone: str
) -> Iterator[tuple[int, Floats]]:
    """Each whole local day's last hour and value."""
    times = pl.datetime_range(start - HOUR, start + hours.shape[1] * HOUR, "1h", eager=True)
    midnights = np.flatnonzero(np.diff(times.dt.convert_time_zone(timezone).dt.date().to_physical()))
    padded = np.pad(hours, ((0, 0), (MARGIN_HOURS, 0), (0, 0)), constant_values=np.nan)
    # A day's value never draws on the hours after it.
    unknown = np.full((len(hours), MARGIN_HOURS, hours.shape[2]), np.nan)
    for first, end in zip(midnights.tolist(), midnights[1:].tolist(), strict=False):
        standard = STANDARDS[edition_at(condition.standard, start + first * HOUR)]
        span = np.concatenate([padded[:, first : end + MARGIN_HOURS], unknown], axis=1)
        days = {
            name: Day(span[..., place], standard.daily_hours)
            for place, name in enumerate(condition.pollutants)
        }
        if condition.variable == "aqi":
            yield end - 1, _index(condition, standard.daily(days), hours[:, first:end])
        else:
            yield end - 1, days[condition.variable].mean()


def observed(condition: Condition, cube: Cube) -> Floats:
    """(station, hour)."""
    hours, values = cube.select(condition.pollutants).values, np.empty(cube.values.shape[:2])
    zones = np.array([station.timezone for station in cube.stations])
    for zone in set(zones.tolist()):
        values[zones == zone] = series(condition, hours[zones == zone], cube.start, zone)
    return values


def paths_for(condition: Condition, quantiles: NDArray[np.floating], scores: NDArray[np.float16]) -> Floats:
    """(path, lead, the condition's pollutant), from a forecast of (lead, pollutant, quantile)."""
    places = [POLLUTANTS.index(name) for name in condition.pollutants]
    own = quantiles[: condition.within_hours, places].astype(np.float64).round(2)
    if condition.probability is None and condition.span_hours == condition.running:
        return own[None, ..., MEDIAN]
    return sample_paths(own, scores[:, : len(own), places])


def forecast_signal(
    condition: Condition, paths: Floats, history: Floats, origin: datetime, timezone: str
) -> Signal | None:
    """`history` is (hour, the condition's pollutant) up to the origin."""
    known = len(history)
    hours = np.concatenate([np.broadcast_to(history, (len(paths), *history.shape)), paths], axis=1)
    values = series(condition, hours, origin + (1 - known) * HOUR, timezone)
    values = values[:, known + condition.after_hours : known + condition.within_hours]
    if np.isnan(values).all():
        return None
    values = np.nan_to_num(values, nan=0)
    if condition.probability is None:
        course = np.median(values, axis=0)
    else:
        needed = ceil(round(condition.probability * len(values), 9))
        course = np.sort(np.maximum.accumulate(values, axis=1), axis=0)[-max(needed, 1)]
    above = np.flatnonzero(course > condition.threshold).tolist()
    onset = origin + (condition.after_hours + above[0] + 2 - condition.span_hours) * HOUR if above else None
    chance = float((values.max(axis=1) > condition.threshold).mean()) if len(values) > 1 else None
    return Signal(origin, float(course.max()), onset, chance)
