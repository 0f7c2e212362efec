"""Means by the hour of the day and of the week, with 95% confidence intervals.

Neighbouring hours and days are far from independent, so the bootstrap draws whole weeks.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl
from pydantic import BaseModel, Field

from shared.readings.hourly import COMPLETE_SHARE
from shared.readings.trailing import Floats

RESAMPLES = 1000
MIN_WEEKS = 4


class Estimate(BaseModel):
    mean: float | None
    low: float | None = Field(description="Of the 95% interval; null with fewer than four weeks.")
    high: float | None


class Contrast(BaseModel):
    inside: Estimate
    outside: Estimate
    difference: Estimate = Field(description="Inside less outside.")


def complete_days(hours: pl.DataFrame) -> pl.DataFrame:
    return hours.filter(pl.len().over("date") >= 24 * COMPLETE_SHARE)


def _resampled(hours: pl.DataFrame, group: pl.Expr, groups: int) -> Floats:
    """(sample, group): the means of the data themselves, then of each resample."""
    table = hours.select(
        "value", week=pl.col("date").dt.truncate("1w").rank("dense") - 1, group=group.cast(int)
    )
    weeks = table["week"].n_unique()
    sums, counts = np.zeros((2, weeks, groups))
    np.add.at(sums, at := (table["week"].to_numpy(), table["group"].to_numpy()), table["value"].to_numpy())
    np.add.at(counts, at, 1)
    weights = np.ones((1, weeks))
    if weeks >= MIN_WEEKS:
        weights = np.vstack(
            [weights, np.random.default_rng(0).multinomial(weeks, [1 / weeks] * weeks, RESAMPLES)]
        )
    drawn = weights @ counts
    return np.where(drawn > 0, weights @ sums / np.maximum(drawn, 1), np.nan)


def _estimate(samples: Floats) -> Estimate:
    resamples = samples[1:][~np.isnan(samples[1:])]
    low, high = np.quantile(resamples, [0.025, 0.975]).round(2).tolist() if len(resamples) else (None, None)
    return Estimate(mean=None if np.isnan(samples[0]) else round(samples[0], 2), low=low, high=high)


def profile(hours: pl.DataFrame, group: pl.Expr, groups: int) -> list[Estimate]:
    return [_estimate(samples) for samples in _resampled(hours, group, groups).T]


def contrast(hours: pl.DataFrame, column: str, inside: Sequence[int]) -> Contrast:
    others, chosen = _resampled(hours, pl.col(column).is_in(inside), 2).T
    return Contrast(
        inside=_estimate(chosen), outside=_estimate(others), difference=_estimate(chosen - others)
    )
