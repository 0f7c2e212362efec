"""What the scheduler does for training: start jobs in turn, and send again whatever a crash has dropped."""

from datetime import timedelta

from sqlalchemy import func, or_, select, update

from services.training.tables import ACTIVE, trials
from shared.queues import send
from shared.settings import settings
from shared.storage.database import lock, transaction
from shared.storage.tables import jobs

ADVANCE_TASK = "training.advance"
TRIAL_TASK = "training.trial"
RESEND_AFTER = timedelta(seconds=30)

UNLEASED = or_(trials.c.leased_until.is_(None), trials.c.leased_until < func.now())


def dispatch() -> None:
    with transaction() as connection:
        lock(connection, "training dispatch")
        query = (
            select(jobs.c.id, jobs.c.network, jobs.c.sent_at, jobs.c.request)
            .where(jobs.c.state.in_(ACTIVE))
            .order_by(jobs.c.id)
        )
        active = connection.execute(query).all()
        if not active:
            return
        # One job at a time for a network, so that its versions go live in the order asked for.
        turns = {job.network: job.id for job in active if job.sent_at}
        for job in active:
            if len(turns) < settings().max_running_jobs:
                turns.setdefault(job.network, job.id)

        unfinished = trials.c.job == jobs.c.id, trials.c.outcome.is_(None)
        waiting = update(jobs).where(
            jobs.c.id.in_(turns.values()),
            or_(jobs.c.sent_at.is_(None), jobs.c.sent_at < func.now() - RESEND_AFTER),
            ~select(trials.c.number).where(*unfinished).exists(),
        )
        idle_jobs = connection.scalars(waiting.values(sent_at=func.now()).returning(jobs.c.id)).all()
        dropped = update(trials).where(
            trials.c.job.in_(turns.values()),
            trials.c.outcome.is_(None),
            UNLEASED,
            trials.c.sent_at < func.now() - RESEND_AFTER,
        )
        idle_trials = connection.execute(
            dropped.values(sent_at=func.now()).returning(trials.c.job, trials.c.number)
        ).all()
    requests = {job.id: job.request for job in active}
    for job_id in idle_jobs:
        send(ADVANCE_TASK, job_id, request=requests[job_id])
    for job_id, number in idle_trials:
        send(TRIAL_TASK, job_id, number, request=requests[job_id])
