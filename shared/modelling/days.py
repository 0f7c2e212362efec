"""A forecast by local day. Averages and indices are taken along sampled paths, never from quantiles."""

from datetime import date, datetime
from itertools import groupby
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from shared.aqi.day import MARGIN_HOURS, Day
from shared.aqi.standard import Index, Standard
from shared.readings.hourly import HOUR
from shared.readings.trailing import Floats
from shared.readings.variables import POLLUTANTS


class SampledDay(NamedTuple):
    """Each array has a value for each path."""

    date: date
    hours_observed: int  # those up to the origin
    aqi: Index
    pm25: Floats  # the 24-hour mean
    o3: Floats  # the highest 8-hour mean

    def category_shares(self, standard: Standard) -> Floats:
        places = np.searchsorted([category.top for category in standard.categories], self.aqi.value)
        return np.bincount(places, minlength=len(standard.categories)) / len(places)


def by_day(
    paths: NDArray[np.floating], recent: Floats, origin: datetime, timezone: str, standard: Standard
) -> list[SampledDay]:
    """The days that end within `paths` (path, lead, pollutant). `recent` (hour, pollutant) led up to them."""
    known = np.pad(recent, ((24 - len(recent), 0), (0, 0)), constant_values=np.nan)
    # Past the last lead, the hours of the day before stand in.
    after = paths[:, -24 : MARGIN_HOURS - 24]
    hours = np.concatenate([np.broadcast_to(known, (len(paths), *known.shape)), paths, after], axis=1)
    hours = np.pad(hours, ((0, 0), (MARGIN_HOURS, 0), (0, 0)), constant_values=np.nan)
    forecast = ~np.isnan(paths).all(axis=(0, 1)) & np.isin(POLLUTANTS, standard.pollutants)
    zone, end, days = ZoneInfo(timezone), 24 + paths.shape[1], []
    for day, group in groupby(
        range(end + 1), lambda hour: (origin + (hour - 23) * HOUR).astimezone(zone).date()
    ):
        places = list(group)
        if not 24 <= places[-1] < end:
            continue
        span = hours[:, places[0] : places[-1] + 1 + 2 * MARGIN_HOURS]
        series: dict[str, Day] = {
            name: Day(span[..., place], standard.daily_hours) for place, name in enumerate(POLLUTANTS)
        }
        index = standard.daily(series)
        # An index from only some of the station's pollutants could call bad air good.
        index.value[np.isnan(index.sub_indices[:, forecast]).any(axis=1)] = np.nan
        ozone = series["o3"].highest_8h(standard.ozone_day_starts)
        days.append(SampledDay(day, max(24 - places[0], 0), index, series["pm25"].mean(), ozone))
    return days
