"""What a standard consists of, and the indices that follow from it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shared.aqi.day import Day
from shared.aqi.scale import Scale
from shared.readings.trailing import Floats
from shared.readings.units import DEFAULT_REFERENCE_CELSIUS
from shared.readings.variables import POLLUTANTS, QUANTITIES

# No hourly index looks further back than a 24-hour mean.
LOOKBACK_HOURS = 23

Scales = Mapping[tuple[str, str], Scale]  # by pollutant and averaging period


# The WHO's guideline levels stand in where a standard has no row.
_GUIDELINES = {
    ("pm25", "24h"): 15,
    ("pm10", "24h"): 45,
    ("no2", "1h"): 200,
    ("co", "8h"): 10_000,
    ("o3", "8h"): 100,
    ("so2", "24h"): 40,
}


class Category(NamedTuple):
    top: float
    name: str
    colour: str
    advice: str


class Index(NamedTuple):
    value: Floats  # (series, hour), or (series,) for a day; NaN where the standard gives none
    sub_indices: Floats  # (..., pollutant)
    dominant: NDArray[np.bool_]  # (..., pollutant); several in a tie


@dataclass(frozen=True)
class Standard:
    name: str
    scales: Scales
    categories: Sequence[Category]
    # From a pollutant's (series, hour) concentrations to its hourly sub-index.
    hourly_rule: Callable[[Scales, str, Floats], Floats]
    daily_rule: Callable[[Scales, str, Day], Floats]
    daily_hours: int  # that make a day complete
    ozone_day_starts: int = 0  # the hour at which a day's first 8-hour mean begins
    pollutants: Sequence[str] = POLLUTANTS
    reference_celsius: float = DEFAULT_REFERENCE_CELSIUS  # at which its gases are weighed
    lowest: int = 0
    acceptable: int = 100  # above it, sensitive people are advised to take care
    dominant_above: float = -1
    # From the sub-indices (..., pollutant) to where the standard gives no overall index.
    withholds: Callable[[Floats], NDArray[np.bool_]] | None = None
    colours: Sequence[str] = ()  # of each index from 1, where they are finer than the categories
    shown_up_to: float = inf  # a higher index is shown as this with a plus sign

    def hourly(self, concentrations: Floats) -> Index:
        """`concentrations` is (series, consecutive hour, pollutant), in the order of POLLUTANTS."""
        hours = dict(zip(POLLUTANTS, np.moveaxis(concentrations, -1, 0), strict=True))
        return self._overall(
            {name: self.hourly_rule(self.scales, name, hours[name]) for name in self.pollutants}
        )

    def daily(self, days: Mapping[str, Day]) -> Index:
        return self._overall(
            {name: self.daily_rule(self.scales, name, days[name]) for name in self.pollutants}
        )

    def limit(self, pollutant: str, period: str | None = None) -> float:
        """The highest acceptable concentration, by default in the shortest average that has one."""
        periods = [period] if period else ["1h", "8h", "24h"]
        own = (self.own_limit(pollutant, each) for each in periods)
        return next(filter(None, chain(own, (_GUIDELINES.get((pollutant, each)) for each in periods))))

    def own_limit(self, pollutant: str, period: str) -> float | None:
        scale = self.scales.get((pollutant, period))
        tops = (
            [high * scale.step for _, high, _, last in scale.segments if last == self.acceptable]
            if scale
            else []
        )
        return tops[0] if tops else None

    def highest(self) -> float:
        """The index of the worst air that can be measured."""
        worst = np.tile([float(QUANTITIES[name].highest) for name in POLLUTANTS], (1, LOOKBACK_HOURS + 1, 1))
        return float(self.hourly(worst).value[0, -1])

    def _overall(self, by_pollutant: Mapping[str, Floats]) -> Index:
        sub_indices = side_by_side(by_pollutant)
        value = np.maximum(np.fmax.reduce(sub_indices, axis=-1), self.lowest)
        if self.withholds:
            value = np.where(self.withholds(sub_indices), np.nan, value)
        dominant = (sub_indices == value[..., None]) & (sub_indices > self.dominant_above)
        return Index(value, sub_indices, dominant)

    def category(self, index: float) -> Category:
        return next(category for category in self.categories if index <= category.top)

    def colour(self, index: float) -> str:
        return (
            self.colours[min(int(index), len(self.colours)) - 1]
            if self.colours
            else self.category(index).colour
        )

    def label(self, index: float) -> str:
        return f"{self.shown_up_to:.0f}+" if index > self.shown_up_to else f"{index:.0f}"


def side_by_side(by_pollutant: Mapping[str, Floats]) -> Floats:
    """(..., pollutant), with NaN for those that are not given."""
    absent = np.full_like(next(iter(by_pollutant.values())), np.nan)
    return np.stack([by_pollutant.get(name, absent) for name in POLLUTANTS], axis=-1)


def lacks_particles(sub_indices: Floats) -> NDArray[np.bool_]:
    return np.asarray(
        np.isnan(sub_indices[..., [POLLUTANTS.index("pm25"), POLLUTANTS.index("pm10")]]).all(axis=-1)
    )
