"""Between canonical units and the scale that learners work on."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from shared.modelling.recipes import Style
from shared.readings.cube import Cube
from shared.readings.trailing import Floats, mean_present
from shared.readings.variables import TARGETS

_SKEWED = (*TARGETS, "wind_speed", "precipitation")


@dataclass(frozen=True)
class Scaler:
    """Each array has one entry for each variable, which is the last axis of what is scaled."""

    rooted: NDArray[np.bool_]
    centre: Floats
    width: Floats

    @classmethod
    def fit(cls, training: Cube, style: Style) -> Scaler:
        rooted = np.array([style.scaling == "root" and name in _SKEWED for name in training.variables])
        values = _rooted(training.values, rooted).reshape(-1, len(rooted))
        if style.scaling == "min-max":
            low, high = np.fmin.reduce(values), np.fmax.reduce(values)
            centre, width = (high + low) / 2, (high - low) / 2
        else:
            centre = mean_present(values, 0)
            width = np.sqrt(mean_present((values - centre) ** 2, 0))
        return cls(rooted, np.nan_to_num(centre), np.where(width > 1e-9, width, 1.0))

    def scale(self, values: Floats) -> Floats:
        return (_rooted(values, self.rooted) - self.centre) / self.width

    def unscale(self, scaled: NDArray[np.floating]) -> Floats:
        """For targets, which are the leading variables and never negative."""
        count = scaled.shape[-1]
        values = np.maximum(scaled * self.width[:count] + self.centre[:count], 0)
        return np.where(self.rooted[:count], values**2, values)


def _rooted(values: Floats, rooted: NDArray[np.bool_]) -> Floats:
    return np.where(rooted, np.sqrt(np.maximum(values, 0)), values)
