"""The averages of one local day that daily indices are made from."""

from typing import NamedTuple

import numpy as np

from shared.readings.trailing import Floats, mean_present, trailing_mean

# An 8-hour mean may begin on the day before, as in Vietnam, or end on the next, as in the US.
MARGIN_HOURS = 7


class Day(NamedTuple):
    values: Floats  # (series, hour), with MARGIN_HOURS of the days on either side
    needed: int  # hours present, without which the day has no averages

    @property
    def own(self) -> Floats:
        return self.values[:, MARGIN_HOURS:-MARGIN_HOURS]

    def mean(self) -> Floats:
        return self.if_complete(mean_present(self.own, 1))

    def highest(self) -> Floats:
        return self.if_complete(np.fmax.reduce(self.own, axis=1))

    def highest_8h(self, first_start: int = 0) -> Floats:
        """Of the windows from that hour on: 17 of them, and one more for each hour before midnight."""
        end = MARGIN_HOURS + self.own.shape[1] + max(first_start, 0)
        means = trailing_mean(self.values[:, MARGIN_HOURS + first_start : end], 8, needed=6)
        return self.if_complete(np.fmax.reduce(means[:, 7:], axis=1))

    def if_complete(self, averages: Floats) -> Floats:
        return np.where((~np.isnan(self.own)).sum(axis=1) >= self.needed, averages, np.nan)
