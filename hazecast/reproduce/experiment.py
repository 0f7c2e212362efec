"""One model, trained and tested one hour ahead on one split."""

from collections.abc import Callable, Sequence
from concurrent.futures import as_completed
from dataclasses import dataclass, replace
from enum import StrEnum
from time import process_time
from timeit import repeat

import numpy as np

from hazecast.reproduce.decomposers import WholeSeries, trailing
from shared.aqi.ids import StandardId
from shared.modelling.backtest import truth_and_persistence
from shared.modelling.budgets import Budget, Settings
from shared.modelling.dataset import Dataset
from shared.modelling.features import Decomposer, Features, Indices
from shared.modelling.fitting import run_trial
from shared.modelling.forecasting import HISTORY_HOURS, MEDIAN, forecast
from shared.modelling.local import process_pool
from shared.modelling.metrics import PointScores, point_scores
from shared.modelling.model import Model
from shared.modelling.options import TrainingOptions
from shared.modelling.plan import TrainingError, tune_networks
from shared.modelling.recipes import STEPS, ModelName, Recipe
from shared.modelling.trials import Trial
from shared.modelling.workbench import Workbench
from shared.readings.cube import Cube
from shared.readings.trailing import Floats

STANDARD: StandardId = "cn-hj633-2012"


class Way(StrEnum):
    LEAKING = "whole series first (LEAKS)"
    LIVE = "that model, run live"
    CAUSAL = "causal"


@dataclass(frozen=True)
class Split:
    """The cube holds the targets, then the inputs, over training, validation and test hours."""

    name: str
    cube: Cube
    targets: tuple[str, ...]
    validation_from: int
    test_from: int

    @property
    def test_origins(self) -> Indices:
        return np.arange(self.test_from - 1, self.cube.hours - 1)

    def truth(self, origins: Indices) -> Floats:
        """(origin, station, target): the next hour, NaN where it is not scored."""
        return truth_and_persistence(self.cube.select(self.targets), origins, 1)[0][:, :, 0]


@dataclass(frozen=True)
class Experiment:
    label: str
    split: Split
    name: ModelName
    recipe: Recipe
    budget: Budget
    leaking: bool = False
    search: bool = False
    repeats: int = 0  # further fits from other seeds
    scores_training: bool = False

    def ways(self) -> list[Experiment]:
        """A decomposition model is trained twice: on the whole series' modes, and causally."""
        return [replace(self, leaking=True), self] if self.recipe.decomposition else [self]


@dataclass(frozen=True)
class Run:
    label: str
    split: Split
    way: Way
    model: Model
    quantiles: Floats  # (test origin, station, target, quantile)
    training_scores: PointScores | None
    repeated_mape: list[float | None]
    tuning_seconds: float
    training_seconds: float
    latency_seconds: float | None

    def pair(self, target: str) -> tuple[Floats, Floats]:
        """The forecasts and the observations, (test origin, station)."""
        place = self.split.targets.index(target)
        return self.quantiles[..., place, MEDIAN], self.split.truth(self.split.test_origins)[..., place]

    def scores(self, target: str) -> PointScores:
        return point_scores(*self.pair(target))


def run_all(experiments: Sequence[Experiment], workers: int, report: Callable[[float], None]) -> list[Run]:
    with process_pool(workers) as pool:
        # The slowest start first, so that the workers finish together.
        slowest_first = sorted(experiments, key=lambda each: (not each.search, not each.recipe.decomposition))
        futures = {id(experiment): pool.submit(run, experiment) for experiment in slowest_first}
        for count, future in enumerate(as_completed(futures.values()), 1):
            future.result()
            report(count / len(futures))
    return [each for experiment in experiments for each in futures[id(experiment)].result()]


def run(experiment: Experiment) -> list[Run]:
    split, recipe = experiment.split, experiment.recipe
    dataset = Dataset(
        split.cube.between(0, split.test_from), split.targets, split.validation_from, STANDARD, False
    )
    bench = Workbench(dataset, experiment.budget, 1, 0, trailing)
    ways: dict[Way, Decomposer] = {Way.CAUSAL: trailing}
    if experiment.leaking and recipe.decomposition:
        scaler = bench.features(recipe.style).scaler
        everything = Features(split.cube, len(split.targets), scaler, recipe.style, bench.station_ids)
        bench.decomposer = WholeSeries.of(everything.series, recipe.decomposition)
        ways = {Way.LEAKING: bench.decomposer, Way.LIVE: trailing}

    # Decomposing is timed apart from training, since the workers' caches would make it a matter of luck.
    for part in bench.parts(recipe):
        part.batch(slice(1))
        part.labels(slice(1), recipe.components[0])
    started = process_time()
    settings = _tune(experiment, bench) if experiment.search else (experiment.budget.settings_for(recipe),)
    tuned = process_time()
    model = _fit(experiment, bench, settings)
    trained = process_time()
    others = [
        _fit(experiment, Workbench(dataset, experiment.budget, 1, seed, bench.decomposer), settings)
        for seed in range(1, experiment.repeats + 1)
    ]

    def scored(scored_model: Model, origins: Indices, decomposer: Decomposer) -> PointScores:
        return point_scores(
            _quantiles(scored_model, split, origins, decomposer)[..., MEDIAN], split.truth(origins)
        )

    fitted = np.arange(STEPS - 1, split.validation_from - 1)
    return [
        Run(
            label=experiment.label,
            split=split,
            way=way,
            model=model,
            quantiles=_quantiles(model, split, split.test_origins, decomposer),
            training_scores=scored(model, fitted, decomposer) if experiment.scores_training else None,
            repeated_mape=[scored(other, split.test_origins, decomposer).mape for other in others],
            tuning_seconds=tuned - started,
            training_seconds=trained - tuned,
            latency_seconds=None if way == Way.LEAKING else _latency(model, split),
        )
        for way, decomposer in ways.items()
    ]


def _tune(experiment: Experiment, bench: Workbench) -> tuple[Settings, ...]:
    steps = tune_networks(experiment.name, experiment.recipe, TrainingOptions(), experiment.budget)
    trials = next(steps)
    while True:
        try:
            trials = steps.send([run_trial(bench, trial)[0] for trial in trials])
        except StopIteration as stop:
            found: tuple[Settings, ...] = stop.value
            return found


def _fit(experiment: Experiment, bench: Workbench, settings: tuple[Settings, ...]) -> Model:
    trial = Trial(
        stage="final",
        name=experiment.name,
        recipe=experiment.recipe,
        settings=settings,
        schedule=experiment.budget.final,
    )
    outcome, model = run_trial(bench, trial)
    if model is None:
        raise TrainingError(f"{experiment.label} failed on {experiment.split.name}: {outcome.error}")
    return model


def _quantiles(model: Model, split: Split, origins: Indices, decomposer: Decomposer) -> Floats:
    first = max(int(origins[0]) + 1 - HISTORY_HOURS, 0)
    if isinstance(decomposer, WholeSeries):
        decomposer = replace(decomposer, first_hour=first)
    forecasts = forecast(model, split.cube.between(first, split.cube.hours), origins - first, decomposer)
    return forecasts.quantiles[:, :, 0].astype(np.float64)


def _latency(model: Model, split: Split) -> float:
    """From readings to one origin's forecast, with loading the weights and decomposing."""
    return min(repeat(lambda: forecast(model, split.cube, split.test_origins[-1:]), number=1, repeat=3))
