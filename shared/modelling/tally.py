"""Sums from which a forecast's scores follow, so that any stations and periods can be added up."""

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from shared.readings.trailing import Floats

Tally = NDArray[np.float32]  # (lead, pollutant, sum)


class Scores(BaseModel):
    count: int = Field(description="Forecast hours that were then observed.")
    mae: float = Field(description="In µg/m³.")
    bias: float = Field(description="The mean of forecast minus observed, in µg/m³.")
    skill: float | None = Field(description="1 minus the MAE over that of persistence; above 0 is better.")
    coverage_80: float
    coverage_90: float
    hit_rate: float | None = Field(description="The share of hours above the limit that were forecast so.")
    false_alarm_ratio: float | None = Field(description="The share of hours forecast above it that were not.")


def tally(quantiles: NDArray[np.floating], truth: Floats, persistence: Floats, limits: Floats) -> Tally:
    """Of one forecast (lead, pollutant, quantile), with a limit for each pollutant."""
    lowest, low, median, high, highest = np.moveaxis(quantiles.astype(np.float64).round(2), -1, 0)
    warned, happened = median > limits, truth > limits
    sums = [
        np.ones_like(truth),
        abs(median - truth),
        abs(persistence - truth),
        median - truth,
        (low <= truth) & (truth <= high),
        (lowest <= truth) & (truth <= highest),
        warned & happened,
        happened,
        warned,
    ]
    return np.where(np.isnan(median - truth)[..., None], 0, np.stack(sums, axis=-1)).astype(np.float32)


def scores_of(sums: NDArray[np.floating]) -> Scores | None:
    count, error, naive_error, signed, in_80, in_90, hits, happened, warned = sums.tolist()
    if not count:
        return None
    return Scores(
        count=count,
        mae=error / count,
        bias=signed / count,
        skill=1 - error / naive_error if naive_error else None,
        coverage_80=in_80 / count,
        coverage_90=in_90 / count,
        hit_rate=hits / happened if happened else None,
        false_alarm_ratio=1 - hits / warned if warned else None,
    )
