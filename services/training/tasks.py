"""The Celery tasks of the training queue. Each takes ids, and each may safely be delivered twice."""

import logging
from functools import partial

from celery import shared_task
from sqlalchemy import select

from services.training import coordinator
from services.training.dispatch import ADVANCE_TASK, TRIAL_TASK
from services.training.jobs import end
from services.training.lease import Lease, LeaseLostError, claim
from services.training.sources import fetch_modes
from services.training.tables import trials
from shared.errors import HazecastError, UnavailableError
from shared.modelling.dataset import Dataset
from shared.modelling.fitting import run_trial
from shared.modelling.model import Model
from shared.modelling.options import TrainingOptions
from shared.modelling.recipes import HORIZON
from shared.modelling.trials import Outcome
from shared.modelling.workbench import Workbench
from shared.queues import send
from shared.storage.database import transaction
from shared.storage.tables import jobs, models

log = logging.getLogger(__name__)

# By job. A worker's later trials reuse the features and decompositions of its first.
_benches: dict[int, Workbench] = {}


@shared_task(name=ADVANCE_TASK)
def advance(job: int) -> None:
    try:
        coordinator.take_snapshot(job)
        added = coordinator.advance(job)
    except HazecastError as error:
        with transaction() as connection:
            end(connection, job, "failed", str(error))
        return
    for number in added:
        send(TRIAL_TASK, job, number)


@shared_task(name=TRIAL_TASK)
def trial(job: int, number: int) -> None:
    with claim(job, number) as lease:
        if lease is None:
            return
        try:
            outcome, model = _attempt(lease)
        except LeaseLostError:
            _benches.pop(job, None)
            return
        lease.write(outcome=outcome.model_dump(mode="json"), model=model and model.to_bytes(), progress=1)
    if lease.trial.stage == "final":
        _benches.pop(job, None)
    advance(job)


def _attempt(lease: Lease) -> tuple[Outcome, Model | None]:
    """A failed trial gets no score, and the search goes on without it."""
    if lease.attempt > coordinator.MAX_ATTEMPTS:
        return Outcome(
            score=None, error=f"its worker died {coordinator.MAX_ATTEMPTS} times; it may lack memory"
        ), None
    bench, members = _bench_for(lease), _members(lease)
    try:
        return run_trial(bench, lease.trial, lease.report, members)
    except LeaseLostError:
        raise
    except UnavailableError as error:
        # An outage says nothing about the trial, and must not decide which model wins.
        if lease.attempt == coordinator.MAX_ATTEMPTS:
            with transaction() as connection:
                end(connection, lease.job, "failed", str(error))
        raise
    except Exception as error:
        log.exception("trial %s of job %s failed", lease.number, lease.job)
        return Outcome(score=None, error=str(error) or type(error).__name__), None


def _members(lease: Lease) -> list[Model]:
    query = select(trials.c.number, trials.c.model).where(
        trials.c.job == lease.job, trials.c.number.in_(lease.trial.blends)
    )
    with transaction() as connection:
        stored = {number: packed for number, packed in connection.execute(query) if packed}
    if len(stored) < len(lease.trial.blends):
        raise LeaseLostError
    return [Model.from_bytes(stored[number]) for number in lease.trial.blends]


def _bench_for(lease: Lease) -> Workbench:
    decomposer = partial(fetch_modes, report=lease.report)
    with transaction() as connection:
        running = connection.scalars(select(jobs.c.id).where(jobs.c.state == "running")).all()
        for ended in _benches.keys() - set(running):
            del _benches[ended]
        if lease.job not in _benches:
            row = connection.execute(
                select(jobs.c.dataset, jobs.c.options, models.c.packed)
                .outerjoin(models, models.c.version == jobs.c.warm_from)
                .where(jobs.c.id == lease.job)
            ).one()
            if row.dataset is None:
                raise LeaseLostError
            options = TrainingOptions.model_validate(row.options)
            dataset = Dataset.from_bytes(row.dataset)
            _benches[lease.job] = Workbench(
                dataset, options.resolved_budget, HORIZON, options.seed, decomposer
            )
            _benches[lease.job].parent = row.packed and Model.from_bytes(row.packed)
    _benches[lease.job].decomposer = decomposer
    return _benches[lease.job]
