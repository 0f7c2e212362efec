"""Which version is live: the test that a new one must pass, and an admin's choices."""

from datetime import datetime, timedelta

import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy import Connection, delete, insert, select
from sqlalchemy.dialects.postgresql import insert as upsert

from services.training.tables import promotions
from shared.errors import ConflictError
from shared.modelling.backtest import mean_relative_error
from shared.modelling.forecasting import HISTORY_HOURS, forecast
from shared.modelling.model import Model
from shared.modelling.recipes import HORIZON
from shared.modelling.regions import spread_sample
from shared.readings.cube import Cube
from shared.readings.hourly import HOUR
from shared.storage.covariates import load_covariates
from shared.storage.database import lock
from shared.storage.networks import stations_of
from shared.storage.outbox import announce
from shared.storage.readings import load_hourly
from shared.storage.tables import live_models, models

LONGEST_TEST = timedelta(days=28)
TESTED_STATION_ORIGINS = 1000
MIN_TESTED_ORIGINS = 12
# Forecasts are rounded to two decimals, so equal models differ by about this.
ROUNDING = 1e-4


class Promotion(BaseModel):
    live: bool = Field(description="Whether the version went live when the job ended.")
    reason: str
    tested_from: datetime | None = Field(None, description="Neither version trained on hours from here on.")
    error: float | None = Field(None, description="MAE over that of persistence, averaged over the bands.")
    live_error: float | None = Field(None, description="The same for the version that was live.")


def promote_if_no_worse(connection: Connection, network: str, version: int, model: Model) -> Promotion:
    if not model.description.covers_network:
        return Promotion(live=False, reason="it forecasts only some of the network's pollutants")
    lock(connection, f"live {network}")
    query = select(models.c.version, models.c.packed, live_models.c.pinned).join(live_models)
    live = connection.execute(query.where(live_models.c.network == network)).first()
    rivals = [model, Model.from_bytes(live.packed)] if live else [model]
    end = model.description.data_to
    start = max(end - LONGEST_TEST, *(rival.description.validation_from for rival in rivals))
    error, live_error = [*_errors(connection, network, rivals, start, end), None][:2]
    if live and live.pinned:
        obstacle = f"version {live.version} is pinned"
    elif live and error is None:
        obstacle = f"no hours could be scored that neither it nor version {live.version} trained on"
    elif error is not None and error > 1 + ROUNDING:
        obstacle = "it was worse than persistence"
    elif live and error is not None and live_error is not None and error > live_error + ROUNDING:
        obstacle = f"it was worse than version {live.version}"
    else:
        obstacle = None
        make_live(connection, network, version, pinned=False)
    reason = obstacle or "it was no worse than persistence" + (f" or version {live.version}" if live else "")
    return Promotion(live=not obstacle, reason=reason, tested_from=start, error=error, live_error=live_error)


def _errors(
    connection: Connection, network: str, rivals: list[Model], start: datetime, end: datetime
) -> list[float | None]:
    stations, first = spread_sample(stations_of(connection, network)), start - HISTORY_HOURS * HOUR
    if not stations or start >= end:
        return [None] * len(rivals)
    cube = Cube.from_hourly(
        load_hourly(connection, stations, first, end), stations, first, end + HORIZON * HOUR
    )
    cube, count = (
        cube.with_covariates(load_covariates(connection, cube)),
        max(TESTED_STATION_ORIGINS // len(stations), MIN_TESTED_ORIGINS),
    )
    origins = np.unique(np.linspace(cube.hour_at(start) - 1, cube.hour_at(end) - 2, count).astype(np.int64))
    return [mean_relative_error(cube, origins, forecast(rival, cube, origins)) for rival in rivals]


def make_live(connection: Connection, network: str, version: int, *, pinned: bool) -> None:
    lock(connection, f"live {network}")
    if connection.scalar(select(live_models.c.version).where(live_models.c.network == network)) != version:
        connection.execute(insert(promotions).values(network=network, version=version))
    _set_live(connection, network, version, pinned)


def roll_back(connection: Connection, network: str) -> int:
    """Undo the last promotion. The earlier version is pinned, or the next retraining could undo this."""
    lock(connection, f"live {network}")
    query = select(promotions).where(promotions.c.network == network).order_by(promotions.c.id.desc())
    if len(latest := connection.execute(query.limit(2)).all()) < 2:
        raise ConflictError(f"network {network!r} has no earlier live version to go back to")
    connection.execute(delete(promotions).where(promotions.c.id == latest[0].id))
    _set_live(connection, network, latest[1].version, True)
    return int(latest[1].version)


def _set_live(connection: Connection, network: str, version: int, pinned: bool) -> None:
    choice = {"version": version, "pinned": pinned}
    statement = upsert(live_models).values(network=network, **choice)
    connection.execute(statement.on_conflict_do_update(index_elements=["network"], set_=choice))
    announce(connection, network, "forecast")
