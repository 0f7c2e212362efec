"""What a user may ask of the analyses, through the API or the command line."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from shared.aqi.ids import StandardId
from shared.readings.variables import Pollutant


class AnalysisOptions(BaseModel):
    model_config = ConfigDict(extra="forbid")

    variable: Pollutant | None = Field(None, description="Default: the first measured, from PM2.5 on.")
    standard: StandardId | None = Field(None, description="Of the calendar and the national limits.")
    rush_hours: tuple[Annotated[int, Field(ge=0, le=23)], ...] = Field(
        (7, 8, 9, 17, 18, 19), max_length=24, description="Local hours, on working days."
    )
    weekend: tuple[Annotated[int, Field(ge=1, le=7)], ...] = Field(
        (6, 7), max_length=7, description="Monday is 1."
    )
    season_starts: tuple[Annotated[int, Field(ge=1, le=12)], ...] = Field(
        (3, 6, 9, 12), min_length=1, max_length=12, description="The first month of each season."
    )
