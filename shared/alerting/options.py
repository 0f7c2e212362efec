"""What a user may ask a rule to watch, through the API or the command line."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StrictFloat, StringConstraints

from shared.aqi.ids import StandardId
from shared.modelling.recipes import HORIZON
from shared.readings.variables import Average, Pollutant

Health = Literal["silent", "faulty", "training_failed", "stale_forecast"]
Source = Literal["forecast", "observed"]
Word = Annotated[str, StringConstraints(max_length=60)]
Level = StrictFloat | Word


class ConditionOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    variable: Literal[Pollutant, "aqi", "category", Health] | None = None
    threshold: Level | None = Field(
        None, description="To be exceeded. For `category`, the name of the lowest one that counts."
    )
    unit: Word | None = Field(None, description="Of the levels: µg/m³ (the default), mg/m³, ppb or ppm.")
    preset: Word | None = Field(None, description="Such as who-pm25-day, for the variable and threshold.")
    source: Source = "forecast"
    average: Average = Field("1h", description="8h and 24h are running means; day is the local day's.")
    running: int = Field(1, ge=1, le=24, description="Consecutive hours, or days, above the threshold.")
    probability: float | None = Field(
        None, gt=0, le=1, description="Warn from this chance on. Without it, the median forecast decides."
    )
    after_hours: int = Field(0, ge=0, lt=HORIZON, description="Leave out the forecast's first hours.")
    within_hours: int = Field(HORIZON, ge=1, le=HORIZON, description="The last lead that counts.")
    escalate_at: tuple[Level, ...] | None = Field(
        None, max_length=10, description="Default: 2 and 4 times the threshold, or each higher category."
    )
    clear_below: float | None = Field(None, ge=0, description="Default: 90% of the threshold.")
    clear_hours: int = Field(2, ge=1, le=72, description="Hours at or below `clear_below` that close it.")
    standard: StandardId | None = Field(None, description="Default: the network's.")
