"""Running a plan on this machine's cores, for the commands that need no server."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import contextmanager
from multiprocessing import get_context
from typing import Any

import psutil

from shared.modelling.dataset import Dataset
from shared.modelling.features import decompose_here
from shared.modelling.fitting import run_trial
from shared.modelling.model import Model
from shared.modelling.options import TrainingOptions
from shared.modelling.plan import plan
from shared.modelling.trials import Outcome, Trial
from shared.modelling.workbench import Workbench

Result = tuple[Outcome, Model | None]
# Runs trials and returns their results in order, telling the callback how many have finished.
Runner = Callable[[list[Trial], Callable[[int], None]], list[Result]]

_bench: Workbench  # of a pool's process


def _keep(bench: Workbench) -> None:
    global _bench
    _bench = bench


def _run(trial: Trial) -> Result:
    return run_trial(_bench, trial)


@contextmanager
def process_pool(
    workers: int, initializer: Callable[..., None] | None = None, *arguments: Any
) -> Iterator[ProcessPoolExecutor]:
    """Fresh processes, as forking after torch has used threads can hang. An error ends them at once."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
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
    def run_here(trials: list[Trial], finished: Callable[[int], None]) -> list[Result]:
        results = []
        for trial in trials:
            results.append(run_trial(bench, trial))
            finished(len(results))
        return results

    def run_in_pool(trials: list[Trial], finished: Callable[[int], None]) -> list[Result]:
        futures = [pool.submit(_run, trial) for trial in trials]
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
    waves = plan(options)
    wave = next(waves)
    with trial_runner(bench, 1 if len(wave.trials) == 1 else workers) as run:
        while True:
            results = run(wave.trials, lambda count: report(wave.progress(count)))  # noqa: B023 - called at once
            outcomes = [outcome for outcome, _ in results]
            history += zip(wave.trials, outcomes, strict=True)
            try:
                wave = waves.send(outcomes)
            except StopIteration as stop:
                model: Model | None = results[stop.value][1]
                assert model is not None
                return model, history
