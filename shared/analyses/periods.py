"""Means over local years, seasons and months."""

from calendar import month_abbr
from collections.abc import Sequence
from datetime import date
from itertools import pairwise
from typing import NamedTuple

import polars as pl
from pydantic import BaseModel, Field

from shared.aqi.observed import midnight
from shared.readings.hourly import COMPLETE_SHARE, HOUR


class PeriodMean(BaseModel):
    label: str
    start: date
    mean: float | None = Field(description="Null with fewer than 75% of the period's hours.")
    coverage: float = Field(description="The share of the whole period's hours that have a value.")


class Period(NamedTuple):
    label: str
    start: date
    end: date


def _month(number: int) -> date:
    """Counted from the year 0."""
    return date(number // 12, number % 12 + 1, 1)


def periods(first: date, last: date, starts: Sequence[int]) -> list[Period]:
    """Those that begin in these months of the year and hold a day from `first` to `last`."""
    edges = [n for n in range((first.year - 1) * 12, (last.year + 2) * 12) if n % 12 + 1 in starts]
    spans = [(_month(a), _month(b - 1), _month(b)) for a, b in pairwise(edges)]
    return [
        Period(_label(start, final), start, end)
        for start, final, end in spans
        if end > first and start <= last
    ]


def _label(first: date, last: date) -> str:
    years = f"{first.year}" + f"/{last.year % 100:02}" * (last.year != first.year)
    months = month_abbr[first.month] + f"–{month_abbr[last.month]}" * (first != last)
    return years if (first.month, last.month) == (1, 12) else f"{months} {years}"


def period_means(hours: pl.DataFrame, timezone: str, starts: Sequence[int]) -> list[PeriodMean]:
    """`hours` has a local `date` and a `value` for each hour that has one, in order."""
    means = []
    for label, start, end in periods(hours["date"][0], hours["date"][-1], starts):
        first, stop = hours["date"].search_sorted(pl.Series([start, end]))
        values = hours["value"][first:stop].to_numpy()
        coverage = len(values) / ((midnight(end, timezone) - midnight(start, timezone)) / HOUR)
        mean = round(float(values.mean()), 2) if coverage >= COMPLETE_SHARE else None
        means.append(PeriodMean(label=label, start=start, mean=mean, coverage=round(coverage, 3)))
    return means
