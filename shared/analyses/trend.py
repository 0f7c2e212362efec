"""The trend of monthly means: the seasonal Theil-Sen slope (Hirsch, Slack and Smith, 1982)."""

from collections.abc import Sequence
from datetime import date

import numpy as np
from pydantic import BaseModel, Field

from shared.analyses.periods import PeriodMean
from shared.analyses.profiles import RESAMPLES, Estimate

MIN_MONTHS = 24


class TrendMonth(BaseModel):
    start: date
    deseasonalised: float
    fitted: float


class Trend(BaseModel):
    per_year: Estimate = Field(description="In µg/m³ a year. The interval resamples blocks of months.")
    months: list[TrendMonth]


def trend(monthly: Sequence[PeriodMean]) -> Trend | None:
    """Only months of the same name are compared, so the seasons cannot pass for a trend."""
    complete = [month for month in monthly if month.mean is not None]
    number = np.array([month.start.year * 12 + month.start.month - 1 for month in complete])
    values, same = np.array([month.mean for month in complete], float), number[:, None] % 12 == number % 12
    earlier, later = np.nonzero(np.triu(same, 1))
    if len(complete) < MIN_MONTHS:
        return None
    years = (number - number.mean()) / 12
    slope = np.median((values[later] - values[earlier]) / (years[later] - years[earlier]))
    level, alike = values - slope * years, same.sum(axis=1)
    residuals = level - same @ level / alike
    # A month's own value pulls its seasonal mean towards it, which shrinks its residual.
    pool = (residuals * np.sqrt(alike / np.maximum(alike - 1, 1)))[alike > 1]
    block = round(len(values) ** (1 / 3))
    starts = np.random.default_rng(0).integers(len(pool), size=(RESAMPLES, len(values) // block + 1, 1))
    noise = pool[(starts + np.arange(block)).reshape(RESAMPLES, -1) % len(pool)]
    slopes = slope + np.median(
        (noise[:, later] - noise[:, earlier]) / (years[later] - years[earlier]), axis=1
    )
    low, high = np.quantile(slopes, [0.025, 0.975]).round(2).tolist()
    fitted = level.mean() + slope * years
    months = [
        TrendMonth(start=month.start, deseasonalised=round(line + residual, 2), fitted=round(line, 2))
        for month, line, residual in zip(complete, fitted, residuals, strict=True)
    ]
    return Trend(per_year=Estimate(mean=round(float(slope), 2), low=low, high=high), months=months)
