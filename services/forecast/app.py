from datetime import UTC, datetime, timedelta
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field
from sqlalchemy import select

from services.forecast.outlook import Outlook
from services.forecast.tables import forecasts
from shared.aqi.ids import StandardId
from shared.aqi.reply import Verdict
from shared.errors import NotFoundError
from shared.readings.stations import Id
from shared.settings import settings
from shared.storage.database import transaction
from shared.storage.tables import live_models, models
from shared.web.app import Service
from shared.web.auth import Reader
from shared.web.schemas import Body, Serial, json_response

router = APIRouter(prefix="/v1/forecasts", tags=["forecasts"])
service = Service([router])


class ForecastQuery(Body):
    standard: StandardId | None = Field(None, description="Default: the network's.")
    version: Serial | None = Field(None, description="A model version. Default: the live one.")


class Quantiles(BaseModel):
    """In µg/m³."""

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
    name: str
    version: int


class Forecast(BaseModel):
    station: str
    origin: datetime = Field(description="The newest finished hour for which the network has readings.")
    issued_at: datetime
    last_observed: datetime | None = Field(description="The station's own newest hour.")
    stale: bool
    standard: StandardId
    model: ModelReference
    hours: list[ForecastHour]


@router.get("/{station}", response_model=Forecast)
def get_forecast(station: Id, query: Annotated[ForecastQuery, Query()], caller: Reader) -> Response:
    """The newest stored forecast."""
    wanted = forecasts.c.live if query.version is None else forecasts.c.version == query.version
    newest = (
        select(forecasts, models.c.name)
        .join(models)
        .order_by(forecasts.c.origin.desc(), forecasts.c.issued_at.desc())
    )
    with transaction() as connection:
        network = caller.station(connection, station).network
        row = connection.execute(
            newest.where(forecasts.c.station == station, models.c.network == network, wanted).limit(1)
        ).first()
        if row is None:
            if query.version is not None:
                raise NotFoundError(f"model version {query.version} has no forecast for station {station!r}")
            if connection.scalar(select(live_models.c.version).where(live_models.c.network == network)):
                raise NotFoundError(
                    f"station {station!r} has no forecast yet; one follows its first finished hour"
                )
            raise NotFoundError(
                f"network {network!r} has no live model yet; train one with POST /v1/training-jobs"
            )
    outlook = Outlook.from_bytes(row.packed)
    outlook = outlook.in_standard(query.standard or outlook.standard)
    fresh_since = datetime.now(UTC) - timedelta(hours=settings().stale_after_hours)
    return json_response(
        {
            "station": station,
            "origin": row.origin,
            "issued_at": row.issued_at,
            "last_observed": row.last_observed,
            "stale": row.last_observed is None or row.last_observed < fresh_since,
            "standard": outlook.standard,
            "model": {"name": row.name, "version": row.version},
            "hours": outlook.hours(row.origin),
        }
    )
