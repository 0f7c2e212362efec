"""A forecast for a place between stations."""

import numpy as np
from numpy.typing import NDArray

from shared.modelling.paths import NORMAL_SCORES
from shared.readings.trailing import Floats

NEAREST = 8
MAX_DISTANCE_KM = 50
# Within about this distance a station stands for the place; beyond it, weights fall with distance.
OWN_AREA_KM = 0.5


def weights_at(distances: Floats) -> Floats:
    return 1 / (distances + OWN_AREA_KM) ** 1.5


def interpolate(quantiles: NDArray[np.floating], distances: Floats) -> Floats:
    """From (station, lead, variable, quantile). Intervals widen by how far the stations disagree."""
    roots = np.sqrt(quantiles.astype(np.float64))
    weights = weights_at(distances)[:, None, None, None] * ~np.isnan(roots[..., :1])
    shares = weights / np.where(weights.any(axis=0), weights.sum(axis=0), np.nan)
    roots, middle = np.nan_to_num(roots), slice(len(NORMAL_SCORES) // 2, len(NORMAL_SCORES) // 2 + 1)
    mean = (shares * roots).sum(axis=0)
    disagreement = (shares * (roots[..., middle] - mean[..., middle]) ** 2).sum(axis=0)
    reach = np.sqrt((mean - mean[..., middle]) ** 2 + 2 * disagreement * NORMAL_SCORES**2)
    return np.asarray(np.maximum(mean[..., middle] + np.sign(NORMAL_SCORES) * reach, 0) ** 2).round(2)
