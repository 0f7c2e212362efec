"""India's National Air Quality Index."""

from math import inf

import numpy as np
from numpy.typing import NDArray

from shared.aqi import advice
from shared.aqi.day import Day
from shared.aqi.scale import Scale, half_up, steps
from shared.aqi.standard import Category, Scales, Standard, lacks_particles
from shared.readings.trailing import Floats, trailing_mean

_INDICES = (50, 100, 200, 300, 400, 500)
# CO is in steps of 0.1 mg/m³, the others in µg/m³.
_TOPS = {
    ("pm25", "24h"): (30, 60, 90, 120, 250, 380),
    ("pm10", "24h"): (50, 100, 250, 350, 430, 510),
    ("no2", "24h"): (40, 80, 180, 280, 400, 520),
    ("so2", "24h"): (40, 80, 380, 800, 1600, 2400),
    ("co", "8h"): (10, 20, 100, 170, 340, 510),
    ("o3", "8h"): (50, 100, 168, 208, 748, 1288),
}
_SCALES = {
    row: Scale(steps(tops, _INDICES), 100 if row[0] == "co" else 1, half_up, half_up, "hold")
    for row, tops in _TOPS.items()
}
_CATEGORIES = (
    Category(50, "Good", "#00B050", advice.NORMAL),
    Category(100, "Satisfactory", "#92D051", advice.AWARE),
    Category(200, "Moderately polluted", "#FFFF00", advice.SENSITIVE),
    Category(300, "Poor", "#FF6500", advice.EVERYONE),
    Category(400, "Very poor", "#FF0000", advice.INDOORS),
    Category(inf, "Severe", "#C00000", advice.EMERGENCY),
)
_DAILY_HOURS = 16


def _of_eight_hours(scales: Scales, pollutant: str, eight_hours: Floats, one_hour: Floats) -> Floats:
    scale = scales[pollutant, "8h"]
    index = scale.index(eight_hours)
    # Ozone's last two bands are read with the 1-hour value.
    return np.where(index > 300, np.fmax(scale.index(one_hour), 300), index) if pollutant == "o3" else index


def _hourly(scales: Scales, pollutant: str, hours: Floats) -> Floats:
    if (pollutant, "8h") in scales:
        return _of_eight_hours(scales, pollutant, trailing_mean(hours, 8, needed=6), hours)
    return scales[pollutant, "24h"].index(trailing_mean(hours, 24, needed=_DAILY_HOURS))


def _daily(scales: Scales, pollutant: str, day: Day) -> Floats:
    if (pollutant, "8h") in scales:
        return _of_eight_hours(scales, pollutant, day.highest_8h(), day.highest())
    return scales[pollutant, "24h"].index(day.mean())


def _too_few(sub_indices: Floats) -> NDArray[np.bool_]:
    return np.asarray(lacks_particles(sub_indices) | (np.isfinite(sub_indices).sum(axis=-1) < 3))


NAQI = Standard("India NAQI", _SCALES, _CATEGORIES, _hourly, _daily, _DAILY_HOURS, withholds=_too_few)
