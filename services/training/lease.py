"""A worker's claim on a trial. A heartbeat renews it, so a dead worker's trial is free again in seconds."""

import logging
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from threading import Event, Thread
from typing import Any

from sqlalchemy import Update, func, select, update
from sqlalchemy.exc import SQLAlchemyError

from services.training.dispatch import UNLEASED
from services.training.tables import trials
from shared.modelling.trials import Trial
from shared.storage.database import transaction
from shared.storage.tables import jobs

LEASE = timedelta(seconds=20)
HEARTBEAT_SECONDS = 1.0

log = logging.getLogger(__name__)


class LeaseLostError(Exception):
    """The job was cancelled, or another worker has the trial."""


class Lease:
    def __init__(self, job: int, number: int, attempt: int, trial: Trial):
        self.job, self.number, self.attempt, self.trial = job, number, attempt, trial
        self._progress, self._lost = 0.0, False

    def report(self, progress: float) -> None:
        if self._lost:
            raise LeaseLostError
        self._progress = max(self._progress, progress)

    def write(self, **values: Any) -> bool:
        """Change the trial's row; false if it is no longer this worker's."""
        mine = _open(self.job, self.number).where(trials.c.attempts == self.attempt)
        with transaction() as connection:
            return bool(connection.execute(mine.values(values)).rowcount)

    def beat(self, done: Event) -> None:
        while not done.wait(HEARTBEAT_SECONDS):
            try:
                progress = func.greatest(trials.c.progress, self._progress)
                self._lost = not self.write(leased_until=func.now() + LEASE, progress=progress)
            except SQLAlchemyError as error:
                log.warning("the heartbeat of trial %s of job %s failed: %s", self.number, self.job, error)


def _open(job: int, number: int) -> Update:
    running = select(jobs.c.id).where(jobs.c.id == job, jobs.c.state == "running").exists()
    return update(trials).where(
        trials.c.job == job, trials.c.number == number, trials.c.outcome.is_(None), running
    )


@contextmanager
def claim(job: int, number: int) -> Iterator[Lease | None]:
    """None if the trial is finished, taken or cancelled, which makes a repeated message harmless."""
    taking = (
        _open(job, number)
        .where(UNLEASED)
        .values(
            attempts=trials.c.attempts + 1,
            leased_until=func.now() + LEASE,
            worker=f"{socket.gethostname()}:{os.getpid()}",
        )
    )
    with transaction() as connection:
        row = connection.execute(taking.returning(trials.c.attempts, trials.c.trial)).first()
    if row is None:
        yield None
        return
    lease, done = Lease(job, number, row.attempts, Trial.model_validate(row.trial)), Event()
    heart = Thread(target=lease.beat, args=(done,), daemon=True)
    heart.start()
    try:
        yield lease
    finally:
        done.set()
        heart.join()
