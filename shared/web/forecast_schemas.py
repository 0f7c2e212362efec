"""The shapes of forecast replies."""

from datetime import date, datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from shared.aqi.ids import StandardId
from shared.aqi.reply import Verdict


class Quantiles(BaseModel):
    """In µg/m³."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"q05": 12.1, "q10": 15.4, "q50": 31.0, "q90": 54.2, "q95": 63.8}]}
    )

    q05: float
    q10: float
    q50: float
    q90: float
    q95: float


class ForecastAqi(Verdict):
    value: int | None = Field(
        description="Null where the standard forbids an index from the pollutants present."
    )
    q10: int | None
    q90: int | None


class ForecastHour(BaseModel):
    """A pollutant that the station does not measure is null."""

    time: datetime
    lead: int
    pm25: Quantiles | None
    pm10: Quantiles | None
    no2: Quantiles | None
    co: Quantiles | None
    o3: Quantiles | None
    so2: Quantiles | None
    aqi: ForecastAqi


class ModelReference(BaseModel):
    name: str = Field(description="`baseline`, with version 0, until the network has a live model.")
    version: int


class WeatherUse(BaseModel):
    status: Literal["used", "partial", "fallback", "none"] = Field(
        description="`partial` and `fallback`: the weather forecast ended early or was missing, so those "
        "hours "
        "come from the model without weather. `none`: the model takes no weather forecast."
    )
    hours: int = Field(description="How many leads used a weather forecast.")


class Issue(BaseModel):
    station: str
    origin: datetime = Field(description="The newest finished hour for which the network had readings.")
    issued_at: datetime
    last_observed: datetime | None = Field(description="The station's own newest hour.")
    stale: bool
    standard: StandardId
    model: ModelReference
    weather: WeatherUse


class Forecast(Issue):
    hours: list[ForecastHour]


class Average(BaseModel):
    """In µg/m³."""

    q10: float
    q50: float
    q90: float
    limit: float
    probability: float = Field(description="Of exceeding the limit.")


class ForecastDay(BaseModel):
    """A figure is null where the pollutant is not measured, or too many of the day's past hours are gaps."""

    date: date
    hours_observed: int = Field(description="The day's hours up to the origin.")
    aqi: ForecastAqi
    advice: str | None
    categories: dict[str, float] | None = Field(description="The probability of each.")
    pm25_24h: Average | None
    o3_8h: Average | None


class DailyForecast(Issue):
    timezone: str
    days: list[ForecastDay]


class Source(BaseModel):
    station: str
    distance_km: float


class PointForecast(BaseModel):
    latitude: float
    longitude: float
    origin: datetime
    stale: bool
    standard: StandardId
    model: ModelReference
    weather: WeatherUse
    sources: list[Source]
    hours: list[ForecastHour]
