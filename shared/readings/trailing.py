"""Statistics over the hours up to each hour, along axis 1. Gaps are NaN, and nothing later is read."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]


def shifted(values: Floats, hours: int) -> Floats:
    """Each hour's value from `hours` earlier."""
    earlier = np.full_like(values, np.nan)
    earlier[:, hours:] = values[:, : max(values.shape[1] - hours, 0)]
    return earlier


def trailing_mean(values: Floats, hours: int, needed: int = 1) -> Floats:
    """The mean of the values present in the last `hours`; NaN with fewer than `needed` of them."""
    present = ~np.isnan(values)
    # Extended precision keeps a mean the same to the last digit however much history precedes it.
    totals = np.cumsum(np.where(present, values, 0), axis=1, dtype=np.longdouble)
    counts = np.cumsum(present, axis=1, dtype=np.int32)
    for running in (totals, counts):
        running[:, hours:] -= running[:, :-hours].copy()
    return np.where(counts >= needed, totals.astype(np.float64) / np.maximum(counts, 1), np.nan)


def same_hour_mean(values: Floats, days: int) -> Floats:
    """The mean of the values at this hour of the day over the last `days`."""
    means = np.empty_like(values)
    for hour in range(24):
        means[:, hour::24] = trailing_mean(values[:, hour::24], days)
    return means


def carried_forward(values: Floats, hours: int) -> Floats:
    """The newest value of the last `hours`."""
    position = np.arange(values.shape[1], dtype=np.int32).reshape(-1, *[1] * (values.ndim - 2))
    newest = np.maximum.accumulate(np.where(np.isnan(values), 0, position), axis=1)
    return np.where(position - newest < hours, np.take_along_axis(values, newest, axis=1), np.nan)


def mean_present(values: Floats, axis: int | tuple[int, ...]) -> Floats:
    """`np.nanmean` without its warning: a mean of nothing is an ordinary gap here."""
    counts = np.sum(~np.isnan(values), axis=axis)
    return np.where(counts > 0, np.nansum(values, axis=axis) / np.maximum(counts, 1), np.nan)


def first_present(values: Floats, *fallbacks: Floats | float) -> Floats:
    for fallback in fallbacks:
        values = np.where(np.isnan(values), fallback, values)
    return values
