"""Sampled paths: the quantiles give each hour's distribution, and past errors how hours move together."""

from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from shared.modelling.model import QUANTILES
from shared.readings.trailing import Floats
from shared.readings.variables import POLLUTANTS

PATHS = 200
MIN_TRAJECTORIES = 30
# Without past errors: what one hour keeps of the last one's, and the share common to all pollutants.
USUAL_MEMORY, USUAL_SHARE = 0.95, 0.4

_normal = np.vectorize(NormalDist().inv_cdf)
NORMAL_SCORES: Floats = _normal(list(QUANTILES.values()))


def dependence(errors: dict[str, Floats], horizon: int) -> NDArray[np.float16]:
    """Standard normal scores (path, lead, pollutant), correlated as the `errors` (example, lead) are."""
    random, lead = np.random.default_rng(0), np.arange(horizon)
    fresh, common = (random.normal(size=(PATHS // 2, horizon, width)) for width in (len(POLLUTANTS), 1))
    memory = np.linalg.cholesky(USUAL_MEMORY ** np.abs(lead[:, None] - lead))
    draws = memory @ (np.sqrt(1 - USUAL_SHARE) * fresh + np.sqrt(USUAL_SHARE) * common)
    mixture = random.normal(size=(PATHS // 2, max(map(len, errors.values()), default=0)))
    for place, name in enumerate(POLLUTANTS):
        if name in errors and (~np.isnan(errors[name])).sum(axis=0).min() >= MIN_TRAJECTORIES:
            draws[..., place] = mixture @ np.nan_to_num(errors[name]).clip(-4, 4)
    ranks = np.concatenate([draws, -draws]).argsort(axis=0).argsort(axis=0)
    scores: NDArray[np.float16] = _normal((np.arange(PATHS) + 0.5) / PATHS).astype(np.float16)
    return scores[ranks]


def sample_paths(quantiles: NDArray[np.floating], scores: NDArray[np.float16]) -> Floats:
    """(path, lead, pollutant) from `quantiles` (lead, pollutant, quantile)."""
    roots = np.sqrt(quantiles.astype(np.float64))
    slopes = np.diff(roots) / np.diff(NORMAL_SCORES)
    # A lower bound that was cut off at zero says nothing of the slope.
    slopes[..., :2] = np.where(
        roots[..., :2] == 0, np.fmax(slopes[..., :2], slopes[..., :1:-1]), slopes[..., :2]
    )
    edges = np.array([-np.inf, *NORMAL_SCORES[1:-1], np.inf])
    travelled = scores[..., None].astype(np.float64).clip(edges[:-1], edges[1:]) - np.clip(
        0, edges[:-1], edges[1:]
    )
    return np.asarray(np.maximum(roots[..., len(QUANTILES) // 2] + (travelled * slopes).sum(axis=-1), 0) ** 2)
