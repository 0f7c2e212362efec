"""The random forest and boosted trees: one model for each target, with the lead as a feature.

XGBoost grows both, since its models are stored in a format that runs no code.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import xgboost

from shared.modelling.learners.base import Fit, Report
from shared.modelling.learners.tree_rows import TreePredictor, TreeRows
from shared.modelling.metrics import bands
from shared.modelling.recipes import Recipe
from shared.modelling.trials import Trial
from shared.modelling.workbench import Part, Workbench, chunks
from shared.packing import Arrays
from shared.readings.trailing import Singles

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
_BOOSTED: dict[str, dict[str, Any]] = {
    "squared": {"eta": 0.05, "max_depth": 6, "subsample": 0.8, "colsample_bytree": 0.8},
    "absolute": {
        # Near the absolute error, and twice as fast to fit.
        "objective": "reg:pseudohubererror",
        "huber_slope": 0.15,
        "base_score": 0,
        "eta": 0.08,
        "max_depth": 6,
        "min_child_weight": 100,
        "colsample_bytree": 0.4,
    },
}
MAX_EXAMPLES = 60_000
LEADS_PER_EXAMPLE = 3
_TREES_PER_ROUND = 10  # of the forest, so that progress is reported and a cancellation noticed


def fit(bench: Workbench, trial: Trial, report: Report) -> Fit:
    training, validation = bench.parts(trial.recipe)
    targets = len(bench.dataset.targets)
    weights: Arrays = {}
    nodes = 0
    stops_early = trial.recipe.learner == "xgboost" and trial.schedule.patience is not None
    checks = _matrices(validation) if stops_early else [None] * targets
    for target, (data, check) in enumerate(zip(_matrices(training), checks, strict=True)):

        def report_target(done: float, target: int = target) -> None:
            report((target + done) / targets)

        if trial.recipe.learner == "random-forest":
            boosters = _grow_forest(data, trial, bench.seed, report_target)
        else:
            boosters = [_boost(data, check, trial, bench.seed, report_target)]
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
    data: xgboost.DMatrix, validation: xgboost.DMatrix | None, trial: Trial, seed: int, report: Report
) -> xgboost.Booster:
    rounds = round(BOOSTED_TREES * trial.schedule.trees)

    class Reporter(xgboost.callback.TrainingCallback):
        def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
            report(epoch / rounds)
            return False

    checks = [(validation, "validation")] if validation and validation.num_row() else []
    stopping = [xgboost.callback.EarlyStopping(rounds=20, save_best=True)] if checks else []
    return xgboost.train(
        _SHARED | _BOOSTED[trial.recipe.style.loss] | {"seed": seed},
        data,
        num_boost_round=rounds,
        evals=checks,
        callbacks=[Reporter(), *stopping],
        verbose_eval=False,
    )


def _matrices(part: Part) -> Iterator[xgboost.DMatrix]:
    """For each target: examples at random leads, with every band equally likely."""
    random, horizon = np.random.default_rng(part.bench.seed), part.bench.horizon
    spans = np.array([(leads.start, leads.stop) for leads in bands(horizon).values()])
    drawn = chunks(part.examples.take(slice(MAX_EXAMPLES)))
    for target in range(part.features.targets):
        rows, labels = [], []
        for chunk in drawn:
            known = part.labels(chunk)[:, 0, :, target]
            chosen = spans[random.integers(len(spans), size=(len(known), min(LEADS_PER_EXAMPLE, horizon)))]
            leads = random.integers(chosen[..., 0], chosen[..., 1])
            features, base, scale = TreeRows(part.recipe, part.batch(chunk), horizon).of(target, leads)
            label = (np.take_along_axis(known, leads, axis=1) - base) / scale
            rows.append(features[~np.isnan(label)])
            labels.append(label[~np.isnan(label)])
        yield xgboost.DMatrix(np.concatenate(rows), np.concatenate(labels), nthread=1)


def boosters_by_target(weights: Arrays) -> list[list[xgboost.Booster]]:
    by_target: dict[int, list[xgboost.Booster]] = {}
    for name in sorted(weights):
        booster = xgboost.Booster({"nthread": 1}, model_file=bytearray(weights[name]))
        by_target.setdefault(int(name.split(".")[0]), []).append(booster)
    return [by_target[target] for target in sorted(by_target)]


def load_trees(recipe: Recipe, horizon: int, weights: Arrays) -> TreePredictor:
    def mean_of(boosters: list[xgboost.Booster], rows: Singles) -> Singles:
        return np.asarray(np.mean([booster.inplace_predict(rows) for booster in boosters], axis=0))

    return TreePredictor(recipe, horizon, [partial(mean_of, each) for each in boosters_by_target(weights)])
