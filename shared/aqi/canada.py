"""Canada's Air Quality Health Index, a sum of three risks, and AQHI+, which also follows smoke hourly."""

from collections.abc import Mapping
from dataclasses import replace
from math import inf

import numpy as np

from shared.aqi import advice
from shared.aqi.day import MARGIN_HOURS, Day
from shared.aqi.scale import Scale, half_up, unrounded, up
from shared.aqi.standard import Category, Index, Scales, Standard, side_by_side
from shared.readings.trailing import Floats, trailing_mean
from shared.readings.units import micrograms_per_ppb
from shared.readings.variables import POLLUTANTS

# For each µg/m³.
_RISKS = {
    "pm25": 0.000487,
    "no2": 0.000871 / micrograms_per_ppb("no2"),
    "o3": 0.000537 / micrograms_per_ppb("o3"),
}
_SMOKE = ("pm25", "1h")
_CATEGORIES = (
    Category(3, "Low", "#0099CC", advice.NORMAL),
    Category(6, "Moderate", "#FFCC00", advice.AWARE),
    Category(10, "High", "#FF0000", advice.SENSITIVE),
    Category(inf, "Very High", "#660000", advice.EVERYONE),
)
_COLOURS = (
    "#00CCFF",
    "#0099CC",
    "#006699",
    "#FFFF00",
    "#FFCC00",
    "#FF9933",
    "#FF6666",
    "#FF0000",
    "#CC0000",
    "#990000",
    "#660000",
)


def _share(scales: Scales, pollutant: str, hours: Floats) -> Floats:
    means = trailing_mean(np.where(hours >= 0, hours, np.nan), 3, needed=2)
    return np.asarray(1000 / 10.4 * np.expm1(_RISKS[pollutant] * means))


def _highest(scales: Scales, pollutant: str, day: Day) -> Floats:
    return day.highest()


class _HealthIndex(Standard):
    """A sub-index is the pollutant's share of the sum. A day's index is that of its worst hour."""

    def hourly(self, concentrations: Floats) -> Index:
        hours = {name: concentrations[..., POLLUTANTS.index(name)] for name in self.pollutants}
        shares = {name: self.hourly_rule(self.scales, name, hours[name]) for name in hours}
        value = half_up(np.sum(list(shares.values()), axis=0))
        if _SMOKE in self.scales:
            smoke = self.scales[_SMOKE].index(hours["pm25"])
            value, shares["pm25"] = np.fmax(value, smoke), np.fmax(shares["pm25"], smoke)
        sub_indices = half_up(side_by_side(shares))
        return Index(np.maximum(value, self.lowest), sub_indices, np.zeros(sub_indices.shape, bool))

    def daily(self, days: Mapping[str, Day]) -> Index:
        hourly = self.hourly(side_by_side({name: day.values for name, day in days.items()}))
        value, *sub_indices = (
            self.daily_rule(self.scales, "", Day(series, self.daily_hours))
            for series in (hourly.value, *np.moveaxis(hourly.sub_indices, -1, 0))
        )
        return Index(value, np.stack(sub_indices, axis=-1), hourly.dominant[:, MARGIN_HOURS])


AQHI = _HealthIndex(
    "Canada AQHI",
    {},
    _CATEGORIES,
    _share,
    _highest,
    18,
    pollutants=tuple(_RISKS),
    lowest=1,
    acceptable=6,
    dominant_above=inf,
    colours=_COLOURS,
    shown_up_to=10,
)
AQHI_PLUS = replace(
    AQHI, name="Canada AQHI+", scales={_SMOKE: Scale([(0, 60, 0, 6)], 1, unrounded, up, "extend")}
)
