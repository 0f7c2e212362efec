"""Submitting, reading and ending jobs."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, case, func, insert, select, update

from services.training.promotion import Promotion
from services.training.tables import ACTIVE, trials
from shared.errors import ConflictError
from shared.modelling.dataset import MAX_HISTORY, MIN_HISTORY_HOURS, require_history
from shared.modelling.options import TrainingOptions
from shared.modelling.regions import require_one_region
from shared.storage.networks import standard_of, stations_of
from shared.storage.outbox import announce
from shared.storage.readings import count_hours
from shared.storage.tables import jobs, live_models

MAX_ACTIVE_JOBS = 50  # of one network

State = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Trigger = Literal["admin", "first", "schedule", "drift"]


class Job(BaseModel):
    id: int
    network: str
    state: State
    progress: float = Field(description="From 0 to 1.")
    stage: str | None = Field(description="Of the newest trial: vmd, form, search, inputs, member or final.")
    options: TrainingOptions
    version: int | None = Field(description="The model that it produced.")
    promotion: Promotion | None
    trigger: Trigger
    warm_from: int | None = Field(description="The version whose weights it starts from.")
    error: str | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


def submit(
    connection: Connection, network: str, options: TrainingOptions, trigger: Trigger, *, warm_start: bool
) -> int:
    standard_of(connection, network)
    stations = stations_of(connection, network)
    if options.joins_stations:
        require_one_region(len(stations), options.model)
    require_history(count_hours(connection, stations, MAX_HISTORY, MIN_HISTORY_HOURS))
    waiting = select(func.count()).where(jobs.c.network == network, jobs.c.state.in_(ACTIVE))
    if connection.execute(waiting).scalar_one() >= MAX_ACTIVE_JOBS:
        raise ConflictError(
            f"network {network!r} already has {MAX_ACTIVE_JOBS} unfinished jobs; wait, or cancel some"
        )
    live = select(live_models.c.version).where(live_models.c.network == network).scalar_subquery()
    row = {
        "network": network,
        "options": options.model_dump(mode="json"),
        "trigger": trigger,
        "warm_from": live if warm_start else None,
    }
    job: int = connection.execute(insert(jobs).values(row).returning(jobs.c.id)).scalar_one()
    return job


def find_jobs(connection: Connection, *conditions: ColumnElement[bool], limit: int = 1) -> list[Job]:
    """Newest first."""
    own = trials.c.job == jobs.c.id
    done = select(func.coalesce(func.sum(trials.c.share * trials.c.progress), 0)).where(own).scalar_subquery()
    stage = select(trials.c.trial["stage"].astext).where(own).order_by(trials.c.number.desc()).limit(1)
    query = select(
        *(column for column in jobs.c if column.name in Job.model_fields),
        case((jobs.c.state == "succeeded", 1.0), else_=func.least(done, 0.99)).label("progress"),
        stage.scalar_subquery().label("stage"),
    )
    rows = connection.execute(query.where(*conditions).order_by(jobs.c.id.desc()).limit(limit))
    return [Job(**row) for row in rows.mappings()]


def end(connection: Connection, job: int, state: State, error: str | None = None) -> bool:
    """Returns false if the job had already ended."""
    ending = update(jobs).where(jobs.c.id == job, jobs.c.state.in_(ACTIVE))
    ending = ending.values(state=state, error=error, dataset=None, finished_at=func.now())
    if not (network := connection.scalar(ending.returning(jobs.c.network))):
        return False
    announce(connection, network, "alerts")
    connection.execute(
        update(trials).where(trials.c.job == job, trials.c.model.is_not(None)).values(model=None)
    )
    return True
