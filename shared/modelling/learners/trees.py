"""The random forest and boosted trees: one model for each target, with the lead as a feature.

XGBoost grows both, since its models are stored in a format that runs no code.
"""

from typing import Any

import numpy as np

from shared.errors import UnavailableError
from shared.modelling.features import STEPS, Batch, Indices, Singles
from shared.modelling.learners.base import Fit, Report
from shared.modelling.metrics import bands
from shared.modelling.recipes import Recipe
from shared.modelling.trials import Trial
from shared.modelling.workbench import Part, Workbench, chunks
from shared.packing import Arrays

try:
    import xgboost
except ImportError as error:
    raise UnavailableError("tree models need XGBoost: install hazecast with its `trees` extra") from error

FOREST_TREES = 300
BOOSTED_TREES = 500
_SHARED = {"tree_method": "hist", "max_bin": 64, "nthread": 1}
_FOREST = {
    "eta": 1,
    "subsample": 0.632,
    "colsample_bynode": 0.33,
    "min_child_weight": 2,
    "lambda": 0,
    "max_depth": 10,
}
_BOOSTED = {"eta": 0.05, "max_depth": 6, "subsample": 0.8, "colsample_bytree": 0.8}
_TREES_PER_ROUND = 10  # of the forest, so that progress is reported and a cancellation noticed


def fit(bench: Workbench, trial: Trial, report: Report) -> Fit:
    training, validation = bench.parts(trial.recipe)
    targets = len(bench.dataset.targets)
    weights: Arrays = {}
    nodes = 0
    for target in range(targets):

        def report_target(done: float, target: int = target) -> None:
            report((target + done) / targets)

        data = _matrix(training, target)
        if trial.recipe.learner == "random-forest":
            boosters = _grow_forest(data, trial, bench.seed, report_target)
        else:
            boosters = [_boost(data, _matrix(validation, target), trial, bench.seed, report_target)]
        for place, booster in enumerate(boosters):
            weights[f"{target}.{place}"] = np.frombuffer(booster.save_raw(), np.uint8)
            nodes += sum(tree.count("\n") for tree in booster.get_dump())
    return Fit(weights, parameters=nodes)


def _grow_forest(data: xgboost.DMatrix, trial: Trial, seed: int, report: Report) -> list[xgboost.Booster]:
    rounds = max(1, round(FOREST_TREES * trial.schedule.trees / _TREES_PER_ROUND))
    groves = []
    for place in range(rounds):
        report(place / rounds)
        parameters = _SHARED | _FOREST | {"num_parallel_tree": _TREES_PER_ROUND, "seed": seed + place}
        groves.append(xgboost.train(parameters, data, num_boost_round=1))
    return groves


def _boost(
    data: xgboost.DMatrix, validation: xgboost.DMatrix, trial: Trial, seed: int, report: Report
) -> xgboost.Booster:
    rounds = round(BOOSTED_TREES * trial.schedule.trees)

    class Reporter(xgboost.callback.TrainingCallback):
        def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
            report(epoch / rounds)
            return False

    objective = f"reg:{trial.recipe.style.loss}error"
    stopping = [xgboost.callback.EarlyStopping(rounds=20, save_best=True)] if validation.num_row() else []
    return xgboost.train(
        _SHARED | _BOOSTED | {"objective": objective, "seed": seed},
        data,
        num_boost_round=rounds,
        evals=[(validation, "validation")] if stopping else [],
        callbacks=[Reporter(), *stopping],
        verbose_eval=False,
    )


def _matrix(part: Part, target: int) -> xgboost.DMatrix:
    """Each example at one random lead, with every band equally likely."""
    random = np.random.default_rng(part.bench.seed)
    spans = np.array([(leads.start, leads.stop) for leads in bands(part.bench.horizon).values()])
    rows, labels = [], []
    for chunk in chunks(part.examples):
        batch = part.batch(chunk)
        count = len(batch.steps)
        leads = random.integers(*spans[random.integers(len(spans), size=count)].T)
        inputs, base = _inputs(part.recipe, batch, target, leads[:, None])
        label = part.labels(chunk)[np.arange(count), 0, leads, target] - base[:, 0]
        rows.append(inputs[~np.isnan(label), 0])
        labels.append(label[~np.isnan(label)])
    return xgboost.DMatrix(np.concatenate(rows), np.concatenate(labels), nthread=1)


def _inputs(recipe: Recipe, batch: Batch, target: int, leads: Indices) -> tuple[Singles, Singles]:
    """For `leads` (example, lead), counted from 0: the features, and the level that labels are taken from."""
    steps, calendar, count = batch.steps[:, 0], batch.calendar[:, 0, -1], len(leads)
    modes = batch.modes[:, 0, :, target]
    varying: list[np.typing.NDArray[Any]] = [leads.astype(np.float32)]
    if recipe.style.features != "context":
        fixed, base = [steps, modes, calendar], np.zeros(leads.shape, np.float32)
    else:
        # Trees cannot extrapolate, so they see and predict departures from recent levels.
        summary, profile = batch.summary[:, 0], batch.profile[:, 0, :, target]
        departures = steps[..., 0] - summary[:, None, :, 0]
        recent = departures[:, -1:] - departures[:, [-2, -4, -7, 0]]
        fixed = [
            departures[:, :, target],
            departures[:, -1],
            departures.mean(axis=1),
            recent,
            steps[:, -1, :, 2],
        ]
        fixed += [summary[:, target], modes[:, -3:], calendar]
        fading = np.exp(-(varying[0] + 1) / 12)
        cycle = np.take_along_axis(profile, leads % STEPS, axis=1) - fading * profile[:, -1:]
        base = summary[:, target, :1] + fading * departures[:, -1:, target] + cycle
        hour = np.arctan2(calendar[:, :1], calendar[:, 2:3]) * np.float32(12 / np.pi)
        varying += [cycle, (np.rint(hour) + varying[0]) % 24]
    flat = np.hstack([array.reshape(count, -1) for array in fixed])
    return np.dstack([np.broadcast_to(flat[:, None], (*leads.shape, flat.shape[1])), *varying]), base


class TreePredictor:
    def __init__(self, recipe: Recipe, horizon: int, weights: Arrays):
        self.recipe, self.horizon = recipe, horizon
        self.boosters: dict[int, list[xgboost.Booster]] = {}
        for name in sorted(weights):
            booster = xgboost.Booster({"nthread": 1}, model_file=bytearray(weights[name]))
            self.boosters.setdefault(int(name.split(".")[0]), []).append(booster)

    def __call__(self, batch: Batch) -> Singles:
        leads = np.tile(np.arange(self.horizon), (len(batch.steps), 1))
        forecast = np.empty((len(leads), 1, self.horizon, len(self.boosters)), np.float32)
        for target, boosters in self.boosters.items():
            inputs, base = _inputs(self.recipe, batch, target, leads)
            rows = inputs.reshape(leads.size, -1)
            mean = np.mean([booster.inplace_predict(rows) for booster in boosters], axis=0)
            forecast[:, 0, :, target] = base + mean.reshape(leads.shape)
        return forecast

    def attention(self) -> None:
        return None
