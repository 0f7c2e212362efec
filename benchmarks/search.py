"""Sparrow search beside other searches: on test functions, and beside Optuna's TPE on tuning a GRU."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np
import optuna
import typer

from hazecast import terminal
from shared.aqi.ids import DEFAULT_STANDARD
from shared.modelling.budgets import BUDGETS, Budget
from shared.modelling.dataset import Dataset, build_dataset
from shared.modelling.features import decompose_here
from shared.modelling.fitting import run_trial
from shared.modelling.local import process_pool
from shared.modelling.plan import network_trial, run_search
from shared.modelling.recipes import HORIZON, RECIPES
from shared.modelling.spaces import Space, network_space
from shared.modelling.workbench import Workbench
from shared.readings.files import load_cube
from shared.readings.trailing import Floats
from shared.search.comparison import FUNCTIONS, SEARCHES, convergence
from shared.search.protocol import Search
from shared.search.sparrow import evaluations, sparrow_search

SEEDS = range(5)


def tpe(space: Space, count: int, seed: int) -> Search:
    """One point at a time, so that it learns from every result."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    study.enqueue_trial({str(axis): float(value) for axis, value in enumerate(space.start)})
    for _ in range(count):
        trial = study.ask()
        point = [trial.suggest_float(str(axis), -1, 1) for axis in range(len(space.axes))]
        study.tell(trial, float((yield np.array([point]))[0]))


def race(dataset: Dataset, budget: Budget, name: str, seed: int) -> Floats:
    """Rows of the seconds spent and the best validation error so far, after each trial, on one core."""
    recipe, bench = RECIPES["gru"], Workbench(dataset, budget, HORIZON, seed, decompose_here)
    space, random = network_space(recipe, budget), np.random.default_rng(seed)
    trial_at = partial(network_trial, "gru", recipe, budget, None)
    run_trial(bench, trial_at(space.start).but(schedule=budget.trial.but(epochs=1)))  # loads torch
    steps = run_search(
        tpe(space, evaluations(budget.sparrows, budget.iterations), seed)
        if name == "tpe"
        else sparrow_search(len(space.axes), budget.sparrows, budget.iterations, random, start=space.start),
        trial_at,
    )
    history, started = [], perf_counter()
    with suppress(StopIteration):
        trials = next(steps)
        while True:
            outcomes = []
            for trial in trials:
                outcomes.append(run_trial(bench, trial)[0])
                history.append((perf_counter() - started, outcomes[-1].fitness))
            trials = steps.send(outcomes)
    seconds, errors = np.array(history).T
    return np.column_stack([seconds, np.minimum.accumulate(errors)])


def compare(sparrow: Floats, peer: Floats) -> list[float]:
    """Each one's time to an error is when it first has it, and infinite if it never does."""

    def seconds_to(history: Floats, error: float) -> float:
        return float(history[history[:, 1] <= error, 0].min(initial=np.inf))

    goal = peer[-1, 1]
    ratio = seconds_to(sparrow, goal) / seconds_to(peer, goal)
    return [peer[0, 1], goal, sparrow[-1, 1], peer[-1, 0], sparrow[-1, 0], ratio]


def main(readings: Path, examples_per_epoch: int = 4000, workers: int = 2) -> None:
    """Both tune `gru` from the same start, with the same space, trial count, early stopping and cache."""
    finals = {name: [f"{curve[-1]:.2g}" for curve in convergence(name).values()] for name in FUNCTIONS}
    terminal.print_table(["function", *SEARCHES], [[name, *row] for name, row in finals.items()])

    dataset = build_dataset(load_cube(readings, readings.with_name("stations.csv")), DEFAULT_STANDARD)
    budget = BUDGETS["default"]
    budget = budget.but(
        trial=budget.trial.but(examples_per_epoch=examples_per_epoch), validation_examples=2000
    )
    with process_pool(workers) as pool:
        races = [
            [pool.submit(race, dataset, budget, name, seed) for name in ("sparrow", "tpe")] for seed in SEEDS
        ]
        rows = [compare(*(future.result() for future in pair)) for pair in races]
    terminal.print_table(
        ["seed", "start", "TPE error", "sparrow error", "TPE s", "sparrow s", "time to TPE's error, ratio"],
        [
            *([seed, *row] for seed, row in zip(SEEDS, rows, strict=True)),
            ["median", *np.median(rows, axis=0)],
        ],
    )


if __name__ == "__main__":
    typer.run(main)
