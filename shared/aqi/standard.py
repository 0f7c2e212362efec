"""What a standard consists of, and the hourly index that follows from it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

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


class HourlyIndex(NamedTuple):
    value: Floats  # (series, hour); NaN where the standard gives none
    sub_indices: Floats  # (series, hour, pollutant)
    dominant: NDArray[np.bool_]  # (series, hour, pollutant); several in a tie


@dataclass(frozen=True)
class Standard:
    name: str
    scales: Scales
    categories: Sequence[Category]
    # From a pollutant's (series, hour) concentrations to its hourly sub-index.
    hourly_rule: Callable[[Scales, str, Floats], Floats]
    lowest: int = 0
    dominant_above: int = -1
    # An index from fewer than six pollutants is published only above this.
    incomplete_above: int = -1

    def hourly(self, concentrations: Floats) -> HourlyIndex:
        """`concentrations` is (series, consecutive hour, pollutant), in the order of POLLUTANTS."""
        sub_indices = np.stack(
            [
                self.hourly_rule(self.scales, name, concentrations[..., i])
                for i, name in enumerate(POLLUTANTS)
            ],
            axis=-1,
        )
        largest = np.fmax.reduce(sub_indices, axis=-1)
        withheld = np.isnan(sub_indices).any(axis=-1) & (largest <= self.incomplete_above)
        value = np.where(withheld, np.nan, np.maximum(largest, self.lowest))
        dominant = (sub_indices == value[..., None]) & (sub_indices > self.dominant_above)
        return HourlyIndex(value, sub_indices, dominant)

    def category(self, index: float) -> Category:
        return next(category for category in self.categories if index <= category.top)
