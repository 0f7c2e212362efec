"""From one concentration to its sub-index."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import inf
from typing import Literal

import numpy as np

from shared.readings.trailing import Floats

Rounding = Callable[[Floats], Floats]
Segment = tuple[float, float, int, int]  # lowest and highest concentration, then index


def _exact(values: Floats) -> Floats:
    """Drop binary floating-point error, which would turn an exact 55 into 56 when rounded up."""
    return np.round(values, 9)


def unrounded(values: Floats) -> Floats:
    return values


def up(values: Floats) -> Floats:
    return np.ceil(_exact(values))


def down(values: Floats) -> Floats:
    return np.floor(_exact(values))


def half_up(values: Floats) -> Floats:
    return down(values + 0.5)


def half_to_even(values: Floats) -> Floats:
    return np.rint(_exact(values))


def knots(concentrations: Sequence[float], indices: Sequence[int]) -> list[Segment]:
    """Bands that share their end points."""
    return [(*band, *span) for band, span in zip(pairwise(concentrations), pairwise(indices), strict=False)]


def steps(
    tops: Sequence[float], indices: Sequence[int], *, start: tuple[float, int] = (0, 0)
) -> list[Segment]:
    """Bands that each begin one step and one index point above the last."""
    lows = [start, *((top + 1, index + 1) for top, index in zip(tops, indices, strict=False))]
    return [(low, top, first, last) for (low, first), top, last in zip(lows, tops, indices, strict=False)]


def bands(tops: Sequence[float]) -> list[Segment]:
    """Numbered from 1, with nothing between the numbers. One more lies above the last top."""
    return [(*band, number, number) for number, band in enumerate(pairwise((0, *tops, inf)), 1)]


@dataclass(frozen=True)
class Scale:
    """One row of a standard's table. Concentrations in `segments` are counted in steps of `step` µg/m³."""

    segments: Sequence[Segment]
    step: float
    round_concentration: Rounding
    round_index: Rounding
    beyond: Literal["hold", "extend", "none"]

    def index(self, concentration: Floats) -> Floats:
        """NaN where the row gives no index."""
        usable = np.isfinite(concentration) & (concentration >= 0)
        level = self.round_concentration(np.where(usable, concentration, np.nan) / self.step)
        table = np.array(self.segments, dtype=np.float64)
        band = np.minimum(np.searchsorted(table[:, 1], _exact(level)), len(table) - 1)
        low, high, first, last = table.T[:, band]
        index = self.round_index(first + (last - first) * (level - low) / (high - low))
        if self.beyond != "extend":
            index = np.where(_exact(level) > high, last if self.beyond == "hold" else np.nan, index)
        return np.where(level < table[0, 0], np.nan, index)
