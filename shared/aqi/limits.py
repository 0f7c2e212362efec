"""Published limits and thresholds, in µg/m³. A value counts when it is above the level."""

from typing import Literal, NamedTuple

from shared.aqi.standard import Standard
from shared.readings.variables import POLLUTANTS, Average, Pollutant


class Limit(NamedTuple):
    pollutant: Pollutant
    average: Literal[Average, "year"]
    level: float
    allowed: int | None = None  # exceedances in a year: hours for `1h`, else days
    running: int = 1  # consecutive hours or days


WHO = (
    Limit("pm25", "day", 15, 3),
    Limit("pm25", "year", 5),
    Limit("pm10", "day", 45, 3),
    Limit("pm10", "year", 15),
    Limit("no2", "1h", 200),
    Limit("no2", "day", 25, 3),
    Limit("no2", "year", 10),
    Limit("co", "8h", 10_000),
    Limit("co", "day", 4000, 3),
    Limit("o3", "8h", 100, 3),
    Limit("so2", "day", 40, 3),
)
EU = (
    Limit("pm25", "year", 25),
    Limit("pm10", "day", 50, 35),
    Limit("pm10", "year", 40),
    Limit("no2", "1h", 200, 18),
    Limit("no2", "year", 40),
    Limit("co", "8h", 10_000, 0),
    Limit("o3", "8h", 120, 25),
    Limit("so2", "1h", 350, 24),
    Limit("so2", "day", 125, 3),
)
EU_2030 = (
    Limit("pm25", "day", 25, 18),
    Limit("pm25", "year", 10),
    Limit("pm10", "day", 45, 18),
    Limit("pm10", "year", 20),
    Limit("no2", "1h", 200, 3),
    Limit("no2", "day", 50, 18),
    Limit("no2", "year", 20),
    Limit("co", "8h", 10_000, 0),
    Limit("co", "day", 4000, 18),
    Limit("o3", "8h", 120, 18),
    Limit("so2", "1h", 350, 3),
    Limit("so2", "day", 50, 18),
    Limit("so2", "year", 20),
)
# Directive 2024/2881, then 2008/50.
THRESHOLDS = {
    "eu-information": (
        Limit("pm25", "day", 50),
        Limit("pm10", "day", 90),
        Limit("no2", "1h", 150),
        Limit("o3", "1h", 180),
        Limit("so2", "1h", 275),
    ),
    "eu-alert": (
        Limit("pm25", "day", 50, running=3),
        Limit("pm10", "day", 90, running=3),
        Limit("no2", "1h", 200, running=3),
        Limit("o3", "1h", 240),
        Limit("so2", "1h", 350, running=3),
    ),
    "eu-2008-alert": (Limit("no2", "1h", 400, running=3), Limit("so2", "1h", 500, running=3)),
}
_PERIODS: dict[str, Average] = {"1h": "1h", "8h": "8h", "24h": "day"}


def limits_under(standard: Standard) -> dict[str, tuple[Limit, ...]]:
    """`national` is the highest that the standard's index calls acceptable, for each of its averages."""
    national = tuple(
        Limit(pollutant, average, round(level, 1))
        for pollutant in POLLUTANTS
        for period, average in _PERIODS.items()
        if (level := standard.own_limit(pollutant, period))
    )
    return {"who": WHO, "eu": EU, "eu-2030": EU_2030, "national": national}


def presets(standard: Standard) -> dict[str, Limit]:
    """What a rule can watch, by names such as `who-pm25-day`."""
    return {
        f"{source}-{limit.pollutant}-{limit.average}": limit
        for source, limits in (limits_under(standard) | THRESHOLDS).items()
        for limit in limits
        if limit.average != "year"
    }
