"""One station's indices. Only hours near a reading are laid out, so a gap of years costs nothing."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shared.aqi.catalogue import STANDARDS, edition_at, hourly_index
from shared.aqi.day import MARGIN_HOURS, Day
from shared.aqi.ids import StandardId
from shared.aqi.reply import observed
from shared.aqi.standard import LOOKBACK_HOURS
from shared.readings.hourly import HOUR
from shared.readings.trailing import Floats
from shared.readings.variables import POLLUTANTS
from shared.tables.times import TIME

_HOUR = np.timedelta64(1, "h")


def _at(hourly: pl.DataFrame, times: NDArray[np.datetime64]) -> Floats:
    """(*times, pollutant)."""
    wanted = pl.Series("time", times.ravel()).cast(TIME).to_frame()
    found = wanted.join(hourly, on="time", how="left", maintain_order="left").select(POLLUTANTS)
    return found.to_numpy().reshape(*times.shape, len(POLLUTANTS))


def hourly_rows(
    hourly: pl.DataFrame, standard: StandardId, start: datetime, end: datetime
) -> list[dict[str, Any]]:
    """For each hour with a reading, or with a sub-index from a running mean."""
    reached = np.unique(hourly["time"].to_numpy()[:, None] + np.arange(LOOKBACK_HOURS + 1) * _HOUR)
    concentrations, times = _at(hourly, reached), pl.Series(reached).cast(TIME)
    index = hourly_index(standard, concentrations[None], reached)
    carried = (times <= datetime.now(UTC)).to_numpy() & ~np.isnan(index.sub_indices[0]).all(axis=-1)
    listed = ((times >= start) & (times < end)).to_numpy() & (
        carried | ~np.isnan(concentrations).all(axis=-1)
    )
    rows = zip(times.filter(listed), *(array[0, listed].tolist() for array in index), strict=True)
    return [{"time": hour, **observed(edition_at(standard, hour), *row)} for hour, *row in rows]


def midnight(day: date, timezone: str) -> datetime:
    return datetime.combine(day, time(), ZoneInfo(timezone)).astimezone(UTC)


class Days(NamedTuple):
    """Local days of one length and one edition."""

    dates: list[date]
    edition: StandardId
    pollutants: dict[str, Day]  # with a series for each date


def local_days(hourly: pl.DataFrame, timezone: str, standard: StandardId) -> Iterator[Days]:
    """Those that have a row."""
    alike: dict[tuple[StandardId, int], list[date]] = defaultdict(list)
    for day in hourly["time"].dt.convert_time_zone(timezone).dt.date().unique().sort():
        start = midnight(day, timezone)
        alike[edition_at(standard, start), (midnight(day + timedelta(1), timezone) - start) // HOUR].append(
            day
        )
    for (edition, hours), dates in alike.items():
        starts = pl.Series([midnight(day, timezone) for day in dates]).to_numpy()
        values = _at(hourly, starts[:, None] + np.arange(-MARGIN_HOURS, hours + MARGIN_HOURS) * _HOUR)
        needed = STANDARDS[edition].daily_hours
        yield Days(
            dates, edition, {name: Day(values[..., place], needed) for place, name in enumerate(POLLUTANTS)}
        )


def daily_rows(hourly: pl.DataFrame, timezone: str, standard: StandardId) -> list[dict[str, Any]]:
    rows = []
    for dates, edition, pollutants in local_days(hourly, timezone, standard):
        counts = np.stack([np.isfinite(day.own).sum(axis=1) for day in pollutants.values()], axis=-1).tolist()
        index = (array.tolist() for array in STANDARDS[edition].daily(pollutants))
        rows += [
            {
                "date": day,
                **observed(edition, *row),
                "hours": dict(zip(POLLUTANTS, present, strict=True)),
                "hours_in_day": pollutants["pm25"].own.shape[1],
            }
            for day, present, *row in zip(dates, counts, *index, strict=True)
        ]
    return sorted(rows, key=lambda row: row["date"])
