"""What can be measured, in which unit, and which values are physically possible."""

from typing import Literal, NamedTuple, get_args

Pollutant = Literal["pm25", "pm10", "no2", "co", "o3", "so2"]
Weather = Literal["temperature", "humidity", "pressure", "wind_speed", "wind_direction", "precipitation"]
Variable = Literal[Pollutant, Weather]
Target = Literal[Pollutant, "aqi"]
Series = Literal[Variable, "aqi"]
# `8h` and `24h` are running means; `day` is the local day's.
Average = Literal["1h", "8h", "24h", "day"]

POLLUTANTS: tuple[Pollutant, ...] = get_args(Pollutant)
WEATHER: tuple[Weather, ...] = get_args(Weather)
VARIABLES: tuple[Variable, ...] = get_args(Variable)
TARGETS: tuple[Target, ...] = get_args(Target)
# Of a sensor with two counters: channel A less channel B, where `pm25` is their mean.
CHANNEL_GAP = "pm25_gap"


class Quantity(NamedTuple):
    unit: str
    lowest: float
    highest: float


# The tops lie above the worst dust storms and fires.
QUANTITIES: dict[str, Quantity] = {
    "pm25": Quantity("µg/m³", 0, 9_000),
    "pm10": Quantity("µg/m³", 0, 50_000),
    "no2": Quantity("µg/m³", 0, 9_000),
    "co": Quantity("µg/m³", 0, 200_000),
    "o3": Quantity("µg/m³", 0, 5_000),
    "so2": Quantity("µg/m³", 0, 50_000),
    "temperature": Quantity("°C", -90, 70),
    "humidity": Quantity("%", 0, 105),
    "pressure": Quantity("hPa", 300, 1_100),
    "wind_speed": Quantity("m/s", 0, 120),
    "wind_direction": Quantity("degrees, from", 0, 360),
    "precipitation": Quantity("mm", 0, 500),
}

LABELS = {"pm25": "PM2.5", "pm10": "PM10", "no2": "NO2", "co": "CO", "o3": "O3", "so2": "SO2", "aqi": "AQI"}
