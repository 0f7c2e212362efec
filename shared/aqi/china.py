"""China's HJ 633, in the editions of 2012 and 2026."""

from math import inf

import numpy as np
from numpy.typing import NDArray

from shared.aqi import advice
from shared.aqi.day import Day
from shared.aqi.scale import Scale, half_to_even, knots, unrounded, up
from shared.aqi.standard import Category, Scales, Standard
from shared.readings.trailing import Floats, trailing_mean

_INDICES = (0, 50, 100, 150, 200, 300, 400, 500)
# CO is in steps of 0.1 mg/m³, the others in µg/m³. Hourly PM uses the 24-hour row.
_TABLE_2012 = {
    ("pm25", "24h"): (0, 35, 75, 115, 150, 250, 350, 500),
    ("pm10", "24h"): (0, 50, 150, 250, 350, 420, 500, 600),
    ("so2", "24h"): (0, 50, 150, 475, 800, 1600, 2100, 2620),
    ("so2", "1h"): (0, 150, 500, 650, 800),
    ("no2", "24h"): (0, 40, 80, 180, 280, 565, 750, 940),
    ("no2", "1h"): (0, 100, 200, 700, 1200, 2340, 3090, 3840),
    ("co", "24h"): (0, 20, 40, 140, 240, 360, 480, 600),
    ("co", "1h"): (0, 50, 100, 350, 600, 900, 1200, 1500),
    ("o3", "8h"): (0, 100, 160, 215, 265, 800),
    ("o3", "1h"): (0, 160, 200, 300, 400, 800, 1000, 1200),
}
_TABLE_2026 = _TABLE_2012 | {
    ("pm25", "24h"): (0, 35, 60, 115, 150, 250, 350, 500),
    ("pm10", "24h"): (0, 50, 120, 250, 350, 420, 500, 600),
}
_CATEGORIES = (
    Category(50, "Excellent", "#00E400", advice.NORMAL),
    Category(100, "Good", "#FFFF00", advice.AWARE),
    Category(150, "Lightly polluted", "#FF7E00", advice.SENSITIVE),
    Category(200, "Moderately polluted", "#FF0000", advice.EVERYONE),
    Category(300, "Heavily polluted", "#99004C", advice.INDOORS),
    Category(inf, "Severely polluted", "#7E0023", advice.EMERGENCY),
)


def _scales(edition: int) -> Scales:
    scales = {
        (pollutant, period): Scale(
            knots(row, _INDICES),
            step=100 if pollutant == "co" else 1,
            round_concentration=unrounded if edition == 2012 else half_to_even,
            round_index=up,
            beyond="none" if edition == 2012 and len(row) < len(_INDICES) else "hold",
        )
        for (pollutant, period), row in (_TABLE_2012 if edition == 2012 else _TABLE_2026).items()
    }
    return scales | {(pollutant, "1h"): scales[pollutant, "24h"] for pollutant in ("pm25", "pm10")}


def _hourly(scales: Scales, pollutant: str, hours: Floats) -> Floats:
    index = scales[pollutant, "1h"].index(hours)
    if pollutant != "so2":
        return index
    # Past its 1-hour row the 2012 edition turns to the 24-hour mean. Without one, the row's top stands.
    daily = scales["so2", "24h"].index(trailing_mean(hours, 24, needed=20))
    return np.where(np.isnan(index) & (hours > 800), np.nan_to_num(daily, nan=200), index)


def _daily_2026(scales: Scales, pollutant: str, day: Day) -> Floats:
    if pollutant == "o3":
        return scales["o3", "8h"].index(day.highest_8h())
    return scales[pollutant, "24h"].index(day.mean())


def _daily_2012(scales: Scales, pollutant: str, day: Day) -> Floats:
    index = _daily_2026(scales, pollutant, day)
    return np.fmax(index, scales["o3", "1h"].index(day.highest())) if pollutant == "o3" else index


def _low_and_incomplete(sub_indices: Floats) -> NDArray[np.bool_]:
    return np.asarray(np.isnan(sub_indices).any(axis=-1) & (np.fmax.reduce(sub_indices, axis=-1) <= 100))


HJ633_2012 = Standard(
    "China HJ 633-2012", _scales(2012), _CATEGORIES, _hourly, _daily_2012, daily_hours=20, dominant_above=50
)
HJ633_2026 = Standard(
    "China HJ 633-2026",
    _scales(2026),
    _CATEGORIES,
    _hourly,
    _daily_2026,
    daily_hours=20,
    lowest=1,
    dominant_above=50,
    withholds=_low_and_incomplete,
)
