"""The averages of one local day that daily indices are made from."""

from typing import NamedTuple

import numpy as np

from shared.readings.trailing import Floats, mean_present, trailing_mean

# The US ozone day includes the 8-hour mean that starts at 23:00.
HOURS_PAST_MIDNIGHT = 7


class Day(NamedTuple):
    values: Floats  # (series, hour) from midnight, with HOURS_PAST_MIDNIGHT of the next day
    needed: int  # hours present, without which the day has no averages

    @property
    def own(self) -> Floats:
        return self.values[:, :-HOURS_PAST_MIDNIGHT]

    def mean(self) -> Floats:
        return self._if_complete(mean_present(self.own, 1))

    def highest(self) -> Floats:
        return self._if_complete(np.fmax.reduce(self.own, axis=1))

    def highest_8h(self, first_start: int = 0) -> Floats:
        """Of the day's 17 windows from that hour on."""
        means = trailing_mean(self.values[:, first_start : first_start + self.own.shape[1]], 8, needed=6)
        return self._if_complete(np.fmax.reduce(means[:, 7:], axis=1))

    def _if_complete(self, averages: Floats) -> Floats:
        return np.where((~np.isnan(self.own)).sum(axis=1) >= self.needed, averages, np.nan)
