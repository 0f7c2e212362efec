"""Conditions and warnings in plain words."""

from collections.abc import Sequence
from zoneinfo import ZoneInfo

import numpy as np

from services.alerts.schemas import Content, Severity, Site
from shared.alerting.condition import Condition
from shared.alerting.signals import Signal
from shared.aqi import advice
from shared.aqi.catalogue import STANDARDS, edition_at
from shared.aqi.ids import DEFAULT_STANDARD
from shared.aqi.standard import LOOKBACK_HOURS, Category
from shared.readings.hourly import HOUR
from shared.readings.stations import Station
from shared.readings.variables import LABELS, POLLUTANTS

_AVERAGES = {"1h": "Hourly", "8h": "8-hour", "24h": "24-hour", "day": "Daily"}
_HEALTH = {
    "silent": "Silent station",
    "faulty": "Faulty station",
    "training_failed": "Failed training",
    "stale_forecast": "Stale forecast",
}
_SEVERITIES: dict[str, Severity] = {
    advice.SENSITIVE: "Moderate",
    advice.EVERYONE: "Severe",
    advice.INDOORS: "Severe",
    advice.EMERGENCY: "Extreme",
}
NAMED_STATIONS = 5


def amount(condition: Condition, value: float) -> str:
    return f"{round(value, 1):g}" + " µg/m³" * (condition.variable != "aqi")


def quantity(condition: Condition) -> str:
    return f"{_AVERAGES[condition.average]} {LABELS[condition.variable]}"


def title(condition: Condition, level: int = 1) -> str:
    if condition.variable in _HEALTH:
        return _HEALTH[condition.variable]
    unit = "days" if condition.average == "day" else "hours"
    lasting = f" for {condition.running} {unit}" * (condition.running > 1)
    return f"{quantity(condition)} above {amount(condition, condition.levels[level - 1])}{lasting}"


def names_of(sites: Sequence[Site]) -> str:
    more = len(sites) - NAMED_STATIONS
    return ", ".join(site.name for site in sites[:NAMED_STATIONS]) + f" and {more:,} more" * (more > 0)


def sites_of(stations: Sequence[Station]) -> list[Site]:
    return [Site.model_validate(station, from_attributes=True) for station in stations]


def warning(condition: Condition, level: int, stations: Sequence[Station], signal: Signal) -> Content:
    """`signal` is that of the first station, the worst."""
    worst, sites, value = stations[0], sites_of(stations), amount(condition, signal.value)
    onset = signal.onset or (
        signal.hour + (1 - condition.span_hours) * HOUR if condition.source == "observed" else None
    )
    when = f"{onset.astimezone(ZoneInfo(worst.timezone)):%Y-%m-%d %H:%M} ({worst.timezone})" if onset else ""
    if condition.source == "observed":
        finding = f"{quantity(condition)} was {value} at {worst.name}, from {when}."
    else:
        chance = (
            f"has a {condition.probability:.0%} chance of reaching"
            if condition.probability
            else "is forecast to reach"
        )
        finding = (
            f"{quantity(condition)} {chance} {value} at {worst.name} within {condition.within_hours} hours."
        )
        finding += f" It may be above {amount(condition, condition.threshold)} from {when}." * bool(onset)
    category = _category(condition, signal)
    place = worst.name if len(sites) == 1 else f"{len(sites):,} stations"
    return Content(
        headline=f"{title(condition, level)} {condition.source} at {place}",
        description=finding + f" Affected: {names_of(sites)}." * (len(sites) > 1),
        advice=category.advice,
        level=level,
        severity=_SEVERITIES.get(category.advice, "Minor"),
        value=round(signal.value, 1),
        probability=signal.probability,
        onset=onset,
        data_hour=signal.hour,
        stations=sites,
        station_count=len(sites),
    )


def _category(condition: Condition, signal: Signal) -> Category:
    """Of a day at that value; by the default standard if the rule's has no index for the pollutant."""
    standard = STANDARDS[edition_at(condition.standard, signal.hour)]
    if condition.variable == "aqi":
        return standard.category(signal.value)
    steady = np.tile(
        np.where(np.array(POLLUTANTS) == condition.variable, signal.value, np.nan), (1, LOOKBACK_HOURS + 1, 1)
    )
    for each in (standard, STANDARDS[DEFAULT_STANDARD]):
        if not np.isnan(index := np.fmax.reduce(each.hourly(steady).sub_indices[0, -1])):
            return each.category(index)
    return standard.categories[0]
