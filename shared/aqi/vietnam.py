"""Vietnam's VN_AQI, by Decision 1459/QĐ-TCMT of 2019."""

import numpy as np

from shared.aqi.day import MARGIN_HOURS, Day
from shared.aqi.scale import Scale, half_up, knots, unrounded
from shared.aqi.standard import Scales, Standard, lacks_particles
from shared.aqi.united_states import US_EPA_2024, nowcast
from shared.readings.trailing import Floats

_INDICES = (0, 50, 100, 150, 200, 300, 400, 500)
_TABLE = {
    ("pm25", "24h"): (0, 25, 50, 80, 150, 250, 350, 500),
    ("pm10", "24h"): (0, 50, 150, 250, 350, 420, 500, 600),
    ("o3", "1h"): (0, 160, 200, 300, 400, 800, 1000, 1200),
    ("o3", "8h"): (0, 100, 120, 170, 210, 400),
    ("no2", "1h"): (0, 100, 200, 700, 1200, 2350, 3100, 3850),
    ("so2", "1h"): (0, 125, 350, 550, 800, 1600, 2100, 2630),
    ("co", "1h"): (0, 10_000, 30_000, 45_000, 60_000, 90_000, 120_000, 150_000),
}
_SCALES = {
    row: Scale(knots(levels, _INDICES), 1, unrounded, half_up, "none" if row == ("o3", "8h") else "hold")
    for row, levels in _TABLE.items()
}
_NAMES = ("Tốt", "Trung bình", "Kém", "Xấu", "Rất xấu", "Nguy hại")
_CATEGORIES = [
    category._replace(name=name) for category, name in zip(US_EPA_2024.categories, _NAMES, strict=True)
]


def _hourly(scales: Scales, pollutant: str, hours: Floats) -> Floats:
    if (pollutant, "24h") in scales:
        # At the lowest weight, the decision's formula does not divide by the weights.
        return scales[pollutant, "24h"].index(nowcast(hours, rescaled_at_half=False))
    return scales[pollutant, "1h"].index(hours)


def _daily(scales: Scales, pollutant: str, day: Day) -> Floats:
    if (pollutant, "24h") in scales:
        return scales[pollutant, "24h"].index(day.mean())
    index = scales[pollutant, "1h"].index(day.highest())
    return (
        np.fmax(index, scales["o3", "8h"].index(day.highest_8h(-MARGIN_HOURS)))
        if pollutant == "o3"
        else index
    )


VN_AQI_2019 = Standard(
    "Vietnam VN_AQI",
    _SCALES,
    _CATEGORIES,
    _hourly,
    _daily,
    18,
    ozone_day_starts=-MARGIN_HOURS,
    withholds=lacks_particles,
)
