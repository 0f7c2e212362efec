"""The Celery tasks of the training queue. Each takes ids, and each may safely be delivered twice."""

import logging

from celery import shared_task
from sqlalchemy import select

from services.training import benches, coordinator
from services.training.dispatch import ADVANCE_TASK, TRIAL_TASK
from services.training.jobs import end
from services.training.lease import Lease, LeaseLostError, claim
from services.training.tables import trials
from shared.errors import HazecastError, UnavailableError
from shared.modelling.fitting import run_trial
from shared.modelling.model import Model
from shared.modelling.trials import Outcome
from shared.queues import send
from shared.storage.database import transaction

log = logging.getLogger(__name__)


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
            benches.forget(job)
            return
        lease.write(outcome=outcome.model_dump(mode="json"), model=model and model.to_bytes(), progress=1)
    if lease.trial.stage == "final":
        benches.forget(job)
    advance(job)


def _attempt(lease: Lease) -> tuple[Outcome, Model | None]:
    """A failed trial gets no score, and the search goes on without it."""
    if lease.attempt > coordinator.MAX_ATTEMPTS:
        return Outcome(
            score=None, error=f"its worker died {coordinator.MAX_ATTEMPTS} times; it may lack memory"
        ), None
    bench, members = benches.bench_for(lease), _members(lease)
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
