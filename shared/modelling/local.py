"""Running a plan on this machine's cores, for the commands that need no server."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import contextmanager
from multiprocessing import get_context
from typing import Any

import psutil

from shared.modelling.budgets import WORKER_ENVIRONMENT
from shared.modelling.dataset import Dataset
from shared.modelling.features import decompose_here
from shared.modelling.fitting import run_trial
from shared.modelling.model import Model
from shared.modelling.options import TrainingOptions
from shared.modelling.plan import plan
from shared.modelling.trials import Outcome, Trial
from shared.modelling.workbench import Workbench

Result = tuple[Outcome, Model | None]
Work = tuple[Trial, list[Model]]  # with the models that it blends
# Runs trials and returns their results in order, telling the callback how many have finished.
Runner = Callable[[list[Work], Callable[[int], None]], list[Result]]

_bench: Workbench  # of a pool's process


def _keep(bench: Workbench) -> None:
    global _bench
    _bench = bench


def _run(trial: Trial, members: list[Model]) -> Result:
    return run_trial(_bench, trial, members=members)


@contextmanager
def process_pool(
    workers: int, initializer: Callable[..., None] | None = None, *arguments: Any
) -> Iterator[ProcessPoolExecutor]:
    """Fresh processes, as forking after torch has used threads can hang. An error ends them at once."""
    os.environ.update(WORKER_ENVIRONMENT | dict(os.environ))
    others = set(psutil.Process().children())
    with ProcessPoolExecutor(workers, get_context("spawn"), initializer, arguments) as pool:
        try:
            yield pool
        except BaseException:
            for worker in set(psutil.Process().children()) - others:
                worker.terminate()
            raise


@contextmanager
def trial_runner(bench: Workbench, workers: int) -> Iterator[Runner]:
    def run_here(trials: list[Work], finished: Callable[[int], None]) -> list[Result]:
        results = []
        for trial, members in trials:
            results.append(run_trial(bench, trial, members=members))
            finished(len(results))
        return results

    def run_in_pool(trials: list[Work], finished: Callable[[int], None]) -> list[Result]:
        futures = [pool.submit(_run, *work) for work in trials]
        for count, _ in enumerate(as_completed(futures), 1):
            finished(count)
        return [future.result() for future in futures]

    if workers == 1:
        yield run_here
        return
    with process_pool(workers, _keep, bench) as pool:
        yield run_in_pool


def train(
    dataset: Dataset,
    options: TrainingOptions,
    horizon: int,
    workers: int = 1,
    report: Callable[[float], None] = lambda _: None,
) -> tuple[Model, list[tuple[Trial, Outcome]]]:
    """The winning model and the history of trials. The number of workers changes neither."""
    bench = Workbench(dataset, options.resolved_budget, horizon, options.seed, decompose_here)
    history: list[tuple[Trial, Outcome]] = []
    models: list[Model | None] = []
    waves = plan(options, dataset.facts)
    wave = next(waves)
    with trial_runner(bench, 1 if len(wave.trials) == 1 else workers) as run:
        while True:
            work = [
                (trial, [each for number in trial.blends if (each := models[number])])
                for trial in wave.trials
            ]
            results = run(work, lambda count: report(wave.progress(count)))  # noqa: B023 - called at once
            outcomes = [outcome for outcome, _ in results]
            models += [model for _, model in results]
            history += zip(wave.trials, outcomes, strict=True)
            try:
                wave = waves.send(outcomes)
            except StopIteration as stop:
                model: Model | None = results[stop.value][1]
                assert model is not None
                return model, history
