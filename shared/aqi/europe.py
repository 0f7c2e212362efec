"""The European Environment Agency's index, current and legacy, and the UK's Daily Air Quality Index."""

from collections.abc import Mapping, Sequence
from functools import partial
from math import inf

from shared.aqi import advice
from shared.aqi.day import MARGIN_HOURS, Day
from shared.aqi.scale import Rounding, Scale, bands, half_up, unrounded
from shared.aqi.standard import Category, Scales, Standard
from shared.readings.trailing import Floats, trailing_mean

_EEA_2024 = {
    ("pm25", "1h"): (5, 15, 50, 90, 140),
    ("pm10", "1h"): (15, 45, 120, 195, 270),
    ("no2", "1h"): (10, 25, 60, 100, 150),
    ("o3", "1h"): (60, 100, 120, 160, 180),
    ("so2", "1h"): (20, 40, 125, 190, 275),
}
# The agency dropped values far above these as errors. Quality control does that here, so smoke stays in band
# 6.
_EEA_LEGACY = {
    ("pm25", "24h"): (10, 20, 25, 50, 75),
    ("pm10", "24h"): (20, 40, 50, 100, 150),
    ("no2", "1h"): (40, 90, 120, 230, 340),
    ("o3", "1h"): (50, 100, 130, 240, 380),
    ("so2", "1h"): (100, 200, 350, 500, 750),
}
_UK = {
    ("pm25", "24h"): (11, 23, 35, 41, 47, 53, 58, 64, 70),
    ("pm10", "24h"): (16, 33, 50, 58, 66, 75, 83, 91, 100),
    ("no2", "1h"): (67, 134, 200, 267, 334, 400, 467, 534, 600),
    ("o3", "8h"): (33, 66, 100, 120, 140, 160, 187, 213, 240),
    # An hourly mean is read against this row, and may understate it.
    ("so2", "15min"): (88, 177, 266, 354, 443, 532, 710, 887, 1064),
}
_EEA_CATEGORIES = (
    Category(1, "Good", "#50F0E6", advice.NORMAL),
    Category(2, "Fair", "#50CCAA", advice.NORMAL),
    Category(3, "Moderate", "#F0E641", advice.AWARE),
    Category(4, "Poor", "#FF5050", advice.SENSITIVE),
    Category(5, "Very poor", "#960032", advice.EVERYONE),
    Category(inf, "Extremely poor", "#7D2181", advice.INDOORS),
)
_UK_CATEGORIES = (
    Category(3, "Low", "#31FF00", advice.NORMAL),
    Category(6, "Moderate", "#FFCF00", advice.SENSITIVE),
    Category(9, "High", "#FF0000", advice.EVERYONE),
    Category(inf, "Very High", "#CE30FF", advice.INDOORS),
)
_UK_COLOURS = (
    "#9CFF9C",
    "#31FF00",
    "#31CF00",
    "#FFFF00",
    "#FFCF00",
    "#FF9A00",
    "#FF6464",
    "#FF0000",
    "#990000",
    "#CE30FF",
)


def _scales(table: Mapping[tuple[str, str], Sequence[float]], rounding: Rounding) -> Scales:
    return {row: Scale(bands(tops), 1, rounding, unrounded, "hold") for row, tops in table.items()}


def _row(scales: Scales, pollutant: str) -> tuple[Scale, int]:
    """The pollutant's one row, and the hours that it averages."""
    return next(
        (scale, {"24h": 24, "8h": 8}.get(period, 1))
        for (name, period), scale in scales.items()
        if name == pollutant
    )


def _hourly(scales: Scales, pollutant: str, hours: Floats) -> Floats:
    scale, length = _row(scales, pollutant)
    return scale.index(hours if length == 1 else trailing_mean(hours, length, needed=length * 3 // 4))


def _daily(scales: Scales, pollutant: str, day: Day) -> Floats:
    scale, length = _row(scales, pollutant)
    return scale.index(
        day.mean() if length == 24 else day.highest_8h(-MARGIN_HOURS) if length == 8 else day.highest()
    )


_standard = partial(
    Standard,
    hourly_rule=_hourly,
    daily_rule=_daily,
    daily_hours=18,
    ozone_day_starts=-MARGIN_HOURS,
    pollutants=("pm25", "pm10", "no2", "o3", "so2"),
    reference_celsius=20,
    acceptable=3,
)
EEA_2024 = _standard("European Air Quality Index", _scales(_EEA_2024, unrounded), _EEA_CATEGORIES)
EEA_LEGACY = _standard(
    "European Air Quality Index, legacy bands", _scales(_EEA_LEGACY, unrounded), _EEA_CATEGORIES
)
UK_DAQI = _standard("UK Daily Air Quality Index", _scales(_UK, half_up), _UK_CATEGORIES, colours=_UK_COLOURS)
