"""Every analysis of one pollutant at a station or across a network."""

from dataclasses import replace
from datetime import date, datetime
from statistics import mode

import numpy as np
import polars as pl
from pydantic import BaseModel, Field

from shared.analyses import profiles, relations, roses
from shared.analyses.exceedances import Exceedance, exceedances
from shared.analyses.options import AnalysisOptions
from shared.analyses.periods import PeriodMean, period_means, periods
from shared.analyses.trend import Trend, trend
from shared.aqi.catalogue import STANDARDS, edition_at
from shared.aqi.ids import StandardId
from shared.aqi.observed import local_days
from shared.errors import InputError
from shared.readings.cube import Cube
from shared.readings.hourly import HOUR
from shared.readings.trailing import mean_present
from shared.readings.variables import POLLUTANTS

MONTHS = range(1, 13)
# Over a shorter time, grey relational grades are by the month.
SEASONAL_FROM_HOURS = 2 * 8760


class CalendarDay(BaseModel):
    date: date
    aqi: int
    category: str
    colour: str


class Analyses(BaseModel):
    """Concentrations are in µg/m³, and dates and hours are local."""

    stations: dict[str, str] = Field(description="Names by id. Several are averaged hour by hour.")
    timezone: str
    start: datetime
    end: datetime
    variable: str
    measured: list[str]
    standard: str
    options: AnalysisOptions
    coverage: float = Field(description="The share of the hours that have a value.")
    years: list[PeriodMean]
    seasons: list[PeriodMean]
    months: list[PeriodMean]
    by_hour: list[profiles.Estimate] = Field(description="From midnight.")
    by_weekday: list[profiles.Estimate] = Field(description="From Monday.")
    rush_hours: profiles.Contrast = Field(description="Against the other hours of working days.")
    weekends: profiles.Contrast
    calendar: list[CalendarDay]
    exceedances: list[Exceedance]
    wind_rose: roses.Rose | None
    pollution_rose: roses.Rose | None
    trend: Trend | None = Field(description="Null with fewer than 24 complete months.")
    correlations: relations.Correlations | None
    grey_relational: list[relations.PeriodGrades]


def analyse(cube: Cube, options: AnalysisOptions, usual_standard: StandardId) -> Analyses:
    variable: str = options.variable or (*cube.pollutants, "pm25")[0]
    standard = options.standard or usual_standard
    if np.isnan(cube.series(variable)).all():
        raise InputError(f"there is no usable reading of {variable} in that period")
    zone, city = mode(station.timezone for station in cube.stations), _averaged(cube)
    times = pl.datetime_range(cube.start, cube.time_at(cube.hours - 1), HOUR, eager=True).alias("time")
    hourly = (
        pl.DataFrame(city.select(POLLUTANTS).values[0], list(POLLUTANTS), orient="row")
        .fill_nan(None)
        .with_columns(times)
    )
    local = pl.col("time").dt.convert_time_zone(zone).dt
    every = hourly.select(value=variable, date=local.date(), hour=local.hour(), weekday=local.weekday())
    hours, dates = every.drop_nulls(), every["date"].to_numpy()
    days, monthly = profiles.complete_days(hours), period_means(hours, zone, MONTHS)
    spans = periods(
        hours["date"][0],
        hours["date"][-1],
        options.season_starts if cube.hours >= SEASONAL_FROM_HOURS else MONTHS,
    )
    edition = STANDARDS[edition_at(standard, cube.time_at(cube.hours - 1))]
    return Analyses(
        stations={station.id: station.name for station in cube.stations},
        timezone=zone,
        start=cube.start,
        end=cube.time_at(cube.hours),
        variable=variable,
        measured=list(cube.pollutants),
        standard=STANDARDS[standard].name,
        options=AnalysisOptions.model_validate(
            options.model_dump(include=set(AnalysisOptions.model_fields)) | {"variable": variable}
        ),
        coverage=round(len(hours) / cube.hours, 3),
        years=period_means(hours, zone, [1]),
        seasons=period_means(hours, zone, options.season_starts),
        months=monthly,
        by_hour=profiles.profile(days, pl.col("hour"), 24),
        by_weekday=profiles.profile(days, pl.col("weekday") - 1, 7),
        rush_hours=profiles.contrast(
            days.filter(~pl.col("weekday").is_in(options.weekend)), "hour", options.rush_hours
        ),
        weekends=profiles.contrast(days, "weekday", options.weekend),
        calendar=_calendar(hourly, zone, standard),
        exceedances=exceedances(cube, variable, dates, edition),
        wind_rose=roses.wind_rose(cube),
        pollution_rose=roses.pollution_rose(cube, variable),
        trend=trend(monthly),
        correlations=relations.correlations(cube, variable),
        grey_relational=relations.grades_over_time(city, variable, dates, spans),
    )


def _averaged(cube: Cube) -> Cube:
    """An hour needs half of the stations that were in service, between their first value and their last."""
    present = ~np.isnan(cube.values)
    serving = (
        np.logical_or.accumulate(present, axis=1)
        & np.logical_or.accumulate(present[:, ::-1], axis=1)[:, ::-1]
    )
    means = np.where(2 * present.sum(axis=0) >= serving.sum(axis=0), mean_present(cube.values, 0), np.nan)
    return replace(cube, stations=cube.stations[:1], values=means[None])


def _calendar(hourly: pl.DataFrame, zone: str, standard: StandardId) -> list[CalendarDay]:
    days = [
        CalendarDay(
            date=day, aqi=int(index), category=own.category(index).name, colour=own.category(index).colour
        )
        for dates, edition, pollutants in local_days(hourly, zone, standard)
        for own in [STANDARDS[edition]]
        for day, index in zip(dates, own.daily(pollutants).value.tolist(), strict=True)
        if not np.isnan(index)
    ]
    return sorted(days, key=lambda day: day.date)
