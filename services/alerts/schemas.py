"""The shape of an alert, in replies and in webhooks."""

from datetime import datetime
from typing import Literal, Self

from pydantic import BaseModel, Field

from shared.alerting.condition import Condition

Ending = Literal["cleared", "lapsed", "withdrawn"]
Severity = Literal["Minor", "Moderate", "Severe", "Extreme"]
LISTED_STATIONS = 50


class Site(BaseModel):
    id: str
    name: str
    latitude: float
    longitude: float


class Content(BaseModel):
    headline: str
    description: str
    advice: str | None = None
    level: int = Field(1, description="How many of the condition's levels have been exceeded.")
    severity: Severity | None = Field(None, description="By the health advice for the value.")
    value: float | None = Field(
        None,
        description="At the worst station, in µg/m³ or as an index. By probability: what is exceeded with "
        "that chance.",
    )
    probability: float | None = Field(None, description="Of exceeding the threshold there.")
    onset: datetime | None = Field(None, description="When the first average above the threshold begins.")
    data_hour: datetime | None = Field(None, description="The newest observed hour behind it.")
    stations: list[Site] = Field([], description=f"The worst first, up to {LISTED_STATIONS}.")
    station_count: int = 0


class Alert(Content):
    id: int = Field(description="The episode's; all of its messages share it.")
    rule: int
    name: str
    note: str | None
    network: str
    condition: Condition
    opened_at: datetime
    closed_at: datetime | None
    ending: Ending | None = Field(
        description="Only `cleared` is a recovery. `lapsed`: the affected stations fell silent for a day "
        "while "
        "others report clean air. `withdrawn`: an admin ended it."
    )

    def shortened(self) -> Self:
        return self.model_copy(update={"stations": self.stations[:LISTED_STATIONS]})
