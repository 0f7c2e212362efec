"""Moving a job on: replay its plan from the stored outcomes, then add the next wave or store the winner.

No process waits for a job, so any worker can die and the job goes on from its last finished trial.
"""

from sqlalchemy import Connection, func, insert, select, update

from services.training.jobs import end
from services.training.promotion import promote_if_no_worse
from services.training.sources import fetch_dataset
from services.training.tables import ACTIVE, trials
from shared.modelling.dataset import Dataset, Facts
from shared.modelling.model import Model
from shared.modelling.options import TrainingOptions
from shared.modelling.plan import TrainingError, plan
from shared.modelling.trials import Outcome, Trial, Wave
from shared.storage.database import lock, transaction
from shared.storage.outbox import announce
from shared.storage.tables import jobs, models

MAX_ATTEMPTS = 3


def take_snapshot(job: int) -> None:
    """Start the job by storing its dataset, unless it has one."""
    fresh = update(jobs).where(jobs.c.id == job, jobs.c.state.in_(ACTIVE), jobs.c.dataset.is_(None))
    with transaction() as holder:
        lock(holder, f"job {job}")
        # Counted in a transaction of its own, so that an attempt which kills the worker is counted too.
        with transaction() as connection:
            starting = fresh.values(state="running", started_at=func.now(), attempts=jobs.c.attempts + 1)
            row = connection.execute(
                starting.returning(jobs.c.network, jobs.c.options, jobs.c.attempts)
            ).first()
        if row is None:
            return
        if row.attempts > MAX_ATTEMPTS:
            raise TrainingError(
                f"the worker died {MAX_ATTEMPTS} times while loading the readings; it may lack memory"
            )
        dataset = fetch_dataset(row.network, TrainingOptions.model_validate(row.options))
        holder.execute(
            fresh.values(dataset=dataset, facts=Dataset.from_bytes(dataset).facts.model_dump(mode="json"))
        )


def advance(job: int) -> list[int]:
    """Returns the numbers of the trials that were added."""
    with transaction() as connection:
        lock(connection, f"job {job}")
        ready = jobs.c.id == job, jobs.c.state == "running", jobs.c.dataset.is_not(None)
        row = connection.execute(select(*jobs.c["network", "options", "facts"]).where(*ready)).first()
        query = select(trials.c.trial, trials.c.outcome).where(trials.c.job == job).order_by(trials.c.number)
        stored = connection.execute(query).all()
        if row is None or any(trial.outcome is None for trial in stored):
            return []
        waves = plan(TrainingOptions.model_validate(row.options), Facts.model_validate(row.facts))
        wave, wave_number, replayed = next(waves), 0, 0
        while replayed < len(stored):
            rows = stored[replayed : replayed + len(wave.trials)]
            if [Trial.model_validate(stored_trial.trial) for stored_trial in rows] != wave.trials:
                raise TrainingError("the job was begun by another version of hazecast; submit it again")
            try:
                wave = waves.send([Outcome.model_validate(trial.outcome) for trial in rows])
            except StopIteration as stop:
                _publish(connection, job, row.network, replayed + stop.value)
                return []
            wave_number, replayed = wave_number + 1, replayed + len(rows)
        return _add_wave(connection, job, wave, wave_number, replayed)


def _add_wave(connection: Connection, job: int, wave: Wave, wave_number: int, first: int) -> list[int]:
    common = {"job": job, "wave": wave_number, "share": (wave.ends_at - wave.starts_at) / len(wave.trials)}
    rows = [
        common | {"number": first + i, "trial": trial.model_dump(mode="json")}
        for i, trial in enumerate(wave.trials)
    ]
    connection.execute(insert(trials), rows)
    return list(range(first, first + len(rows)))


def _publish(connection: Connection, job: int, network: str, winner: int) -> None:
    packed = connection.execute(
        select(trials.c.model).where(trials.c.job == job, trials.c.number == winner)
    ).scalar_one()
    if not end(connection, job, "succeeded"):
        return
    model = Model.from_bytes(packed)
    row = {
        "network": network,
        "name": model.description.name,
        "description": model.description.model_dump(mode="json"),
        "assessment": model.assessment.model_dump(mode="json"),
        "packed": packed,
    }
    version = connection.execute(insert(models).values(row).returning(models.c.version)).scalar_one()
    promotion = promote_if_no_worse(connection, network, version, model).model_dump(mode="json")
    connection.execute(update(jobs).where(jobs.c.id == job).values(version=version, promotion=promotion))
    announce(connection, network, "forecast", version)
