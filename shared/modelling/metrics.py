"""Scores in original units. A missing observation is NaN, and an undefined score is None."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shared.readings.trailing import Floats, mean_present

BANDS = ((1, 1), (1, 6), (1, 24), (25, 48), (49, 72))


def bands(horizon: int) -> dict[str, slice]:
    """The bands of leads, cut to the horizon."""
    spans = [(first, min(last, horizon)) for first, last in BANDS if first <= horizon]
    return {
        f"{first}-{last}" if last > first else f"{first}": slice(first - 1, last) for first, last in spans
    }


def band_means(values: Floats) -> dict[str, Floats]:
    """From (..., lead, target) to each band's mean for each target."""
    return {
        name: mean_present(values[..., leads, :], tuple(range(values.ndim - 1)))
        for name, leads in bands(values.shape[-2]).items()
    }


def over_targets(values: Floats) -> float | None:
    mean = float(mean_present(values, 0))
    return None if np.isnan(mean) else mean


def relative_error(
    forecast: Floats, persistence: Floats, truth: Floats, power: int = 1
) -> dict[str, float | None]:
    """Each band's MAE (or RMSE, with `power` 2) over that of persistence, averaged over the targets."""
    ours, naive = (band_means(np.abs(values - truth) ** power) for values in (forecast, persistence))
    # A series that never changes gives persistence no error, and so has no ratio.
    ratios = {band: ours[band] / np.where(naive[band] > 1e-3**power, naive[band], np.nan) for band in ours}
    return {band: over_targets(ratio ** (1 / power)) for band, ratio in ratios.items()}


def highest_tenth(truth: Floats) -> Floats:
    """Only the observations in the top tenth of their target's."""
    tops = [
        np.nanquantile(each, 0.9) if not np.isnan(each).all() else np.nan
        for each in np.moveaxis(truth, -1, 0)
    ]
    return np.where(truth >= np.array(tops), truth, np.nan)


def coverage(low: Floats, high: Floats, truth: Floats) -> dict[str, float | None]:
    inside = np.where(np.isnan(truth), np.nan, (low <= truth) & (truth <= high))
    return {band: over_targets(shares) for band, shares in band_means(inside).items()}


class PointScores(NamedTuple):
    rmse: float
    mae: float
    mse: float
    mape: float | None  # skips observations of zero
    zeros_skipped: int
    wape: float | None
    r2: float | None


def point_scores(forecast: Floats, truth: Floats) -> PointScores:
    scored = ~np.isnan(truth)
    observed, error = truth[scored], np.abs(forecast - truth)[scored]
    nonzero = observed != 0
    mse = float(np.mean(error**2))
    return PointScores(
        rmse=mse**0.5,
        mae=float(error.mean()),
        mse=mse,
        mape=float(100 * np.mean(error[nonzero] / np.abs(observed[nonzero]))) if nonzero.any() else None,
        zeros_skipped=int((~nonzero).sum()),
        wape=float(100 * error.sum() / np.abs(observed).sum()) if nonzero.any() else None,
        r2=1 - mse / float(observed.var()) if np.ptp(observed) else None,
    )


class EventScores(NamedTuple):
    detection_rate: float | None
    false_alarm_ratio: float | None
    critical_success_index: float | None


def event_scores(warned: NDArray[np.bool_], happened: NDArray[np.bool_]) -> EventScores:
    def share(part: NDArray[np.bool_], whole: NDArray[np.bool_]) -> float | None:
        return float(part.sum() / whole.sum()) if whole.any() else None

    hits = warned & happened
    return EventScores(
        share(hits, happened), share(warned & ~happened, warned), share(hits, warned | happened)
    )


def block_bootstrap(values: Floats, block: int = 24, draws: int = 1000) -> tuple[float, float]:
    """A 95% interval for the mean of hourly values, drawn in blocks because neighbours are correlated."""
    starts = np.random.default_rng(0).integers(0, len(values) - block + 1, (draws, len(values) // block, 1))
    low, high = np.nanquantile(mean_present(values[starts + np.arange(block)], (1, 2)), [0.025, 0.975])
    return float(low), float(high)


def pairwise_pearson(series: Floats, needed: int) -> Floats:
    """Between rows, over the hours that each pair shares; NaN with fewer than `needed` or no variation."""
    present, values = (~np.isnan(series)).astype(np.float64), np.nan_to_num(series)
    shared, sums = present @ present.T, values @ present.T
    scatter = shared * ((values**2) @ present.T) - sums**2
    defined = (shared >= needed) & (scatter > 0) & (scatter.T > 0)
    spread = np.sqrt(np.where(defined, scatter * scatter.T, 1))
    return np.where(defined, (shared * (values @ values.T) - sums * sums.T) / spread, np.nan)
