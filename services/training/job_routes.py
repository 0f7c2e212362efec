"""Routes for training jobs."""

from typing import Annotated

from fastapi import APIRouter, Body, Response
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Connection, select

from services.training.jobs import Job, end, find_jobs, submit
from services.training.tables import trials
from shared.errors import ConflictError, NotFoundError
from shared.modelling.options import TrainingOptions
from shared.modelling.trials import Outcome, Trial
from shared.readings.stations import Id
from shared.storage.database import transaction
from shared.storage.keys import Caller
from shared.storage.tables import jobs
from shared.web.auth import Admin
from shared.web.schemas import Page, PageSize, Serial, page_of

router = APIRouter(prefix="/v1/training-jobs", tags=["training"])


class JobRequest(TrainingOptions):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{}, {"model": "ssa-vmd-gru", "budget": "quick"}]}
    )

    network: Id | None = Field(None, description="Default: the key's network, else `default`.")
    warm_start: bool = Field(False, description="Start from the live version's weights, where they fit.")


class TrialRecord(BaseModel):
    number: int
    wave: int = Field(description="The trials of a wave run side by side.")
    trial: Trial
    outcome: Outcome | None = Field(description="Null until it has finished.")
    worker: str | None
    attempts: int


def _job(connection: Connection, caller: Caller, job_id: int) -> Job:
    if not (found := find_jobs(connection, jobs.c.id == job_id, caller.sees(jobs.c.network))):
        raise NotFoundError(f"unknown training job {job_id}")
    return found[0]


@router.post("", status_code=202)
def submit_job(
    caller: Admin, response: Response, request: Annotated[JobRequest, Body(default_factory=JobRequest)]
) -> Job:
    options = TrainingOptions.model_validate(request.model_dump(exclude={"network", "warm_start"}))
    with transaction() as connection:
        network = caller.network(request.network)
        job = _job(
            connection, caller, submit(connection, network, options, "admin", warm_start=request.warm_start)
        )
    response.headers["Location"] = f"{router.prefix}/{job.id}"
    return job


@router.get("")
def list_jobs(
    caller: Admin, network: Id | None = None, cursor: Serial = 2**63 - 1, limit: PageSize = 100
) -> Page[Job]:
    """Newest first."""
    with transaction() as connection:
        found = find_jobs(
            connection, caller.sees(jobs.c.network, network), jobs.c.id < cursor, limit=limit + 1
        )
    return page_of(found, limit, lambda job: job.id)


@router.get("/{job_id}")
def get_job(job_id: Serial, caller: Admin) -> Job:
    with transaction() as connection:
        return _job(connection, caller, job_id)


@router.post("/{job_id}/cancel")
def cancel_job(job_id: Serial, caller: Admin) -> Job:
    """Running trials stop within seconds."""
    with transaction() as connection:
        end(connection, _job(connection, caller, job_id).id, "cancelled")
        job = _job(connection, caller, job_id)
    if job.state != "cancelled":
        raise ConflictError(f"training job {job_id} has already {job.state}")
    return job


@router.get("/{job_id}/trials")
def list_trials(
    job_id: Serial, caller: Admin, cursor: Serial | None = None, limit: PageSize = 1000
) -> Page[TrialRecord]:
    query = (
        select(*(trials.c[name] for name in TrialRecord.model_fields))
        .order_by(trials.c.number)
        .limit(limit + 1)
    )
    with transaction() as connection:
        query = query.where(trials.c.job == _job(connection, caller, job_id).id)
        rows = connection.execute(query if cursor is None else query.offset(min(cursor + 1, 2**31)))
        return page_of([TrialRecord(**row) for row in rows.mappings()], limit, lambda trial: trial.number)
