"""A worker's workbenches, by job. Its later trials reuse the features and decompositions of its first."""

import gc
from functools import partial
from threading import Timer

from celery.signals import task_postrun, task_prerun
from sqlalchemy import select

from services.training.lease import Lease, LeaseLostError
from services.training.sources import fetch_modes
from shared.modelling.dataset import Dataset
from shared.modelling.model import Model
from shared.modelling.options import TrainingOptions
from shared.modelling.recipes import HORIZON
from shared.modelling.workbench import Workbench
from shared.storage.database import transaction
from shared.storage.tables import jobs, models

# They take gigabytes, so a worker without trials lets go of them.
KEPT_IDLE_SECONDS = 120

_benches: dict[int, Workbench] = {}
_timers: list[Timer] = []


def bench_for(lease: Lease) -> Workbench:
    decomposer = partial(fetch_modes, report=lease.report)
    with transaction() as connection:
        running = connection.scalars(select(jobs.c.id).where(jobs.c.state == "running")).all()
        forget(*(_benches.keys() - set(running)))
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


def forget(*ended: int) -> None:
    if sum(_benches.pop(job, None) is not None for job in ended):
        gc.collect()  # a workbench and its parts refer to each other


@task_postrun.connect
def _start_idling(**_: object) -> None:
    _timers.append(timer := Timer(KEPT_IDLE_SECONDS, forget, list(_benches)))
    timer.daemon = True
    timer.start()


@task_prerun.connect
def _stop_idling(**_: object) -> None:
    while _timers:
        (timer := _timers.pop()).cancel()
        timer.join()
