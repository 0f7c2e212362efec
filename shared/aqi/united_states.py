"""The US EPA's index, as in use since May 2024, with NowCast."""

from functools import partial
from math import inf

import numpy as np

from shared.aqi import advice
from shared.aqi.day import Day
from shared.aqi.scale import Scale, down, half_up, steps
from shared.aqi.standard import Category, Scales, Standard
from shared.readings.trailing import Floats, shifted, trailing_mean
from shared.readings.units import MOLAR_MASSES, micrograms_per_ppb

PPB = {gas: micrograms_per_ppb(gas) for gas in MOLAR_MASSES}

_OZONE_DAY_STARTS = 7
_INDICES = (50, 100, 150, 200, 300, 500)
_scale = partial(Scale, round_concentration=down, round_index=half_up, beyond="extend")
_SCALES = {
    ("pm25", "24h"): _scale(steps((90, 354, 554, 1254, 2254, 3254), _INDICES), step=0.1),
    ("pm10", "24h"): _scale(steps((54, 154, 254, 354, 424, 604), _INDICES), step=1),
    ("o3", "8h"): _scale(steps((54, 70, 85, 105, 200), _INDICES), step=PPB["o3"], beyond="none"),
    ("o3", "1h"): _scale(steps((164, 204, 404, 604), _INDICES[2:], start=(125, 101)), step=PPB["o3"]),
    ("co", "8h"): _scale(steps((44, 94, 124, 154, 304, 504), _INDICES), step=100 * PPB["co"]),
    ("so2", "1h"): _scale(steps((35, 75, 185, 304), _INDICES), step=PPB["so2"], beyond="hold"),
    ("so2", "24h"): _scale(steps((604, 1004), _INDICES[4:], start=(305, 201)), step=PPB["so2"]),
    ("no2", "1h"): _scale(steps((53, 100, 360, 649, 1249, 2049), _INDICES), step=PPB["no2"]),
}
_CATEGORIES = (
    Category(50, "Good", "#00E400", advice.NORMAL),
    Category(100, "Moderate", "#FFFF00", advice.AWARE),
    Category(150, "Unhealthy for Sensitive Groups", "#FF7E00", advice.SENSITIVE),
    Category(200, "Unhealthy", "#FF0000", advice.EVERYONE),
    Category(300, "Very Unhealthy", "#8F3F97", advice.INDOORS),
    Category(inf, "Hazardous", "#7E0023", advice.EMERGENCY),
)


def nowcast(hours: Floats, *, rescaled_at_half: bool = True) -> Floats:
    """The weighted mean of the last 12 clock hours; it needs two of the newest three."""
    lowest, highest = hours, hours
    for age in range(1, 12):
        lowest, highest = np.fmin(lowest, shifted(hours, age)), np.fmax(highest, shifted(hours, age))
    weight = np.maximum(np.divide(lowest, highest, out=np.ones_like(hours), where=highest > 0), 0.5)
    total, weights = np.zeros_like(hours), np.zeros_like(hours)
    for age in reversed(range(12)):
        earlier = shifted(hours, age)
        total = total * weight + np.nan_to_num(earlier)
        weights = weights * weight + ~np.isnan(earlier)
    if not rescaled_at_half:
        weights = np.where(weight == 0.5, 2, weights)
    enough = ~np.isnan(trailing_mean(hours, 3, needed=2))
    mean: Floats = np.divide(total, weights, out=np.full_like(hours, np.nan), where=enough)
    return mean


def _ozone(scales: Scales, eight_hours: Floats, one_hour: Floats) -> Floats:
    # Past the 8-hour row, the index is 300 or more.
    held = np.where(one_hour >= 0, np.nan_to_num(scales["o3", "8h"].index(eight_hours), nan=300), np.nan)
    return np.asarray(np.fmax(held, scales["o3", "1h"].index(one_hour)))


def _hourly(scales: Scales, pollutant: str, hours: Floats) -> Floats:
    index: Floats
    match pollutant:
        case "pm25" | "pm10":
            index = scales[pollutant, "24h"].index(nowcast(hours))
        case "co":
            index = scales["co", "8h"].index(trailing_mean(hours, 8, needed=6))
        case "o3":
            # The EPA's fallback estimate of the 8-hour mean.
            index = _ozone(scales, 0.85 * hours + 4.5 * PPB["o3"], hours)
        case "so2":
            daily = scales["so2", "24h"].index(trailing_mean(hours, 24, needed=18))
            index = np.fmax(scales["so2", "1h"].index(hours), daily)
        case _:
            index = scales[pollutant, "1h"].index(hours)
    return index


def _daily(scales: Scales, pollutant: str, day: Day) -> Floats:
    match pollutant:
        case "pm25" | "pm10":
            return scales[pollutant, "24h"].index(day.mean())
        case "co":
            return scales["co", "8h"].index(day.highest_8h())
        case "o3":
            eight_hours = day.highest_8h(_OZONE_DAY_STARTS)
            return np.where(np.isnan(eight_hours), np.nan, _ozone(scales, eight_hours, day.highest()))
        case "so2":
            hourly, daily = scales["so2", "1h"].index(day.highest()), scales["so2", "24h"].index(day.mean())
            return np.asarray(np.fmax(hourly, daily))
        case _:
            return scales[pollutant, "1h"].index(day.highest())


US_EPA_2024 = Standard(
    "US EPA 2024", _SCALES, _CATEGORIES, _hourly, _daily, daily_hours=18, ozone_day_starts=_OZONE_DAY_STARTS
)
