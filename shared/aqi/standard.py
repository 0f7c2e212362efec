"""What a standard consists of, and the indices that follow from it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shared.aqi.day import Day
from shared.aqi.scale import Scale
from shared.readings.trailing import Floats
from shared.readings.variables import POLLUTANTS

# No hourly index looks further back than a 24-hour mean.
LOOKBACK_HOURS = 23

Scales = Mapping[tuple[str, str], Scale]  # by pollutant and averaging period


class Category(NamedTuple):
    top: float
    name: str
    colour: str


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
    lowest: int = 0
    dominant_above: int = -1
    # An index from fewer than six pollutants is published only above this.
    incomplete_above: int = -1

    def hourly(self, concentrations: Floats) -> Index:
        """`concentrations` is (series, consecutive hour, pollutant), in the order of POLLUTANTS."""
        return self._overall(
            [self.hourly_rule(self.scales, name, concentrations[..., i]) for i, name in enumerate(POLLUTANTS)]
        )

    def daily(self, days: Mapping[str, Day]) -> Index:
        return self._overall([self.daily_rule(self.scales, name, days[name]) for name in POLLUTANTS])

    def limit(self, pollutant: str, period: str | None = None) -> float:
        """The highest concentration whose index is 100, by default in the shortest average that has one."""
        scales = (
            self.scales.get((pollutant, each)) for each in ([period] if period else ["1h", "8h", "24h"])
        )
        return next(
            high * scale.step
            for scale in scales
            if scale
            for _, high, _, last in scale.segments
            if last == 100
        )

    def _overall(self, by_pollutant: list[Floats]) -> Index:
        sub_indices = np.stack(by_pollutant, axis=-1)
        largest = np.fmax.reduce(sub_indices, axis=-1)
        withheld = np.isnan(sub_indices).any(axis=-1) & (largest <= self.incomplete_above)
        value = np.where(withheld, np.nan, np.maximum(largest, self.lowest))
        dominant = (sub_indices == value[..., None]) & (sub_indices > self.dominant_above)
        return Index(value, sub_indices, dominant)

    def category(self, index: float) -> Category:
        return next(category for category in self.categories if index <= category.top)
