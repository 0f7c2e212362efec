"""How often each limit was exceeded in each local year."""

from calendar import isleap

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from shared.aqi.day import MARGIN_HOURS, Day
from shared.aqi.limits import Limit, limits_under
from shared.aqi.standard import Standard
from shared.readings.cube import Cube
from shared.readings.hourly import COMPLETE_SHARE
from shared.readings.trailing import Floats, mean_present


class Exceedance(BaseModel):
    source: str = Field(description="`who`, `eu`, `eu-2030` or `national`.")
    average: str
    level: float = Field(description="In µg/m³.")
    year: int
    station: str = Field(description="The worst one.")
    count: int | None = Field(description="Hours for `1h`, else days; null for an annual mean.")
    mean: float | None = Field(description="For an annual mean, where the year is complete.")
    allowed: int | None
    coverage: float = Field(description="The share of the year that could be judged there.")
    breached: bool | None = Field(
        description="Null if no count is allowed for, or too little of the year is known."
    )


def exceedances(
    cube: Cube, variable: str, dates: NDArray[np.datetime64], standard: Standard
) -> list[Exceedance]:
    """`dates` has each hour's local date."""
    hours = cube.series(variable)
    days, firsts, lengths = np.unique(dates, return_index=True, return_counts=True)
    padded = np.pad(hours, ((0, 0), (MARGIN_HOURS, MARGIN_HOURS)), constant_values=np.nan)
    daily = {average: np.empty((len(hours), len(days))) for average in ("day", "8h")}
    for length in np.unique(lengths).tolist():
        spans = padded[:, firsts[lengths == length, None] + np.arange(length + 2 * MARGIN_HOURS)]
        day = Day(spans.reshape(-1, spans.shape[2]), round(24 * COMPLETE_SHARE))
        # An 8-hour mean belongs to the day on which it ends.
        for average, values in (("day", day.mean()), ("8h", day.highest_8h(-MARGIN_HOURS))):
            daily[average][:, lengths == length] = values.reshape(len(hours), -1)
    found = []
    for source, limits in limits_under(standard).items():
        for limit in (limit for limit in limits if limit.pollutant == variable):
            values, when = (daily[limit.average], days) if limit.average in daily else (hours, dates)
            years = when.astype("datetime64[Y]").astype(int) + 1970
            for year in np.unique(years[~np.isnan(values).all(axis=0)]).tolist():
                whole = (365 + isleap(year)) * (1 if limit.average in daily else 24)
                found.append(_worst(cube, source, limit, year, values[:, years == year], whole))
    return found


def _worst(cube: Cube, source: str, limit: Limit, year: int, values: Floats, whole: int) -> Exceedance:
    coverage = (~np.isnan(values)).sum(axis=1) / whole
    complete, annual = coverage >= COMPLETE_SHARE, limit.average == "year"
    scores = np.where(complete, mean_present(values, 1), -1) if annual else (values > limit.level).sum(axis=1)
    row, most = int(np.lexsort((coverage, scores))[-1]), limit.level if annual else limit.allowed
    # A breach needs no complete year, but compliance does.
    breached = None if most is None else True if scores[row] > most else False if complete[row] else None
    return Exceedance(
        source=source,
        average=limit.average,
        level=limit.level,
        year=year,
        station=cube.stations[row].id,
        count=None if annual else int(scores[row]),
        mean=round(float(scores[row]), 1) if annual and complete[row] else None,
        allowed=limit.allowed,
        coverage=round(coverage[row], 3),
        breached=breached,
    )
