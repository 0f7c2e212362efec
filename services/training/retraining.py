"""Jobs that the scheduler submits by itself: a network's first, and later ones on a schedule or on drift."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import Row, func, select

from services.training.jobs import Trigger, submit
from services.training.tables import ACTIVE
from shared.errors import InputError
from shared.modelling.options import TrainingOptions
from shared.settings import settings
from shared.storage.database import lock, transaction
from shared.storage.tables import jobs, live_models, models, serving

DAY = timedelta(days=1)
# Added to the validation score. A week's weather alone moves it by about 0.1.
DRIFT_MARGIN = 0.15


def dispatch() -> None:
    if not settings().retrain_days:
        return
    own = jobs.c.network == serving.c.network
    last_job = select(func.max(jobs.c.created_at)).where(own).scalar_subquery()
    options = select(jobs.c.options).where(jobs.c.version == models.c.version).scalar_subquery()
    candidates = (
        select(
            serving,
            last_job.label("last_job"),
            options.label("options"),
            models.c.version.label("live_version"),
            models.c.description["data_to"].astext.label("data_to"),
            models.c.assessment["relative_error"]["1-24"].label("expected_error"),
        )
        .outerjoin_from(serving, live_models, serving.c.network == live_models.c.network)
        .outerjoin(models, models.c.version == live_models.c.version)
        .where(
            live_models.c.pinned.is_not(True),
            ~select(jobs.c.id).where(own, jobs.c.state.in_(ACTIVE)).exists(),
        )
    )
    with transaction() as connection:
        lock(connection, "retraining")
        for row in connection.execute(candidates).all():
            if trigger := _trigger(row, datetime.now(UTC)):
                with suppress(InputError):  # too little history so far
                    submit(
                        connection,
                        row.network,
                        TrainingOptions(**row.options or {}),
                        trigger,
                        warm_start=True,
                    )


def _trigger(row: Row[Any], now: datetime) -> Trigger | None:
    rested = now - row.last_job if row.last_job else timedelta.max
    if row.live_version is None:
        # A day's wait leaves an admin time to finish an import and choose a model.
        return "first" if min(rested, now - row.since) > DAY and now - row.origin < DAY else None
    if row.origin < datetime.fromisoformat(row.data_to) + DAY:
        return None
    measured = row.version == row.live_version and row.relative_error is not None
    if (
        measured
        and rested > 2 * DAY
        and row.relative_error > min((row.expected_error or 1) + DRIFT_MARGIN, 1)
    ):
        return "drift"
    return "schedule" if rested > settings().retrain_days * DAY else None
