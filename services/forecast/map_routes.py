"""The route that gives a map all it needs of a network's forecasts."""

from datetime import datetime

import numpy as np
from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from shared.readings.stations import Id
from shared.storage.database import transaction
from shared.storage.forecasts import load, newest_of_each
from shared.web.auth import Viewer
from shared.web.schemas import Page, json_response

router = APIRouter(prefix="/v1/forecast-indices", tags=["forecasts"])


class Indices(BaseModel):
    station: str
    origin: datetime
    stale: bool
    model: str
    aqi: list[int | None] = Field(description="For each of the 72 leads.")


@router.get("", response_model=Page[Indices])
def list_forecast_indices(caller: Viewer, network: Id | None = None) -> Response:
    """Only the AQI of every station's newest forecast, in one small reply."""
    with transaction() as connection:
        found = load(connection, newest_of_each(caller.network_of(connection, None, network), None), None)
    items = [
        {
            "station": stored.station,
            "origin": stored.origin,
            "stale": stored.stale,
            "model": stored.name,
            "aqi": [
                None if index < 0 else index
                for index in np.nan_to_num(stored.outlook.index.values[:, 0], nan=-1).astype(int).tolist()
            ],
        }
        for stored in found
    ]
    return json_response({"items": items, "next": None})
