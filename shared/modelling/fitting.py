"""Running one trial. Celery workers and the offline commands both call `run_trial`."""

from time import perf_counter

import numpy as np

from shared.modelling import assessment
from shared.modelling.forecasting import load_predictor
from shared.modelling.graphs import build_graph
from shared.modelling.learners.base import Fit, Report
from shared.modelling.model import Assessment, Description, Model
from shared.modelling.trials import Outcome, Trial
from shared.modelling.workbench import Workbench
from shared.readings.trailing import Floats


def run_trial(
    bench: Workbench, trial: Trial, report: Report = lambda _: None
) -> tuple[Outcome, Model | None]:
    """The outcome, and the model if the trial is final. Settings that diverge get no score."""
    started = perf_counter()
    try:
        outcome, model = _run(bench, trial, report)
    except FloatingPointError as error:
        outcome, model = Outcome(score=None, error=str(error)), None
    return outcome.but(seconds=round(perf_counter() - started, 3)), model


def _run(bench: Workbench, trial: Trial, report: Report) -> tuple[Outcome, Model | None]:
    recipe, dataset = trial.recipe, bench.dataset
    if trial.probe:
        from shared.modelling.probes import envelope_entropy, ridge_error

        return Outcome(
            score=(ridge_error if trial.probe == "ridge" else envelope_entropy)(bench, recipe)
        ), None

    targets = len(dataset.targets)
    adjacency = build_graph(recipe.graph, bench.training_cube, targets) if recipe.mixing else np.zeros((0, 0))
    fit = _fit(bench, trial, adjacency, report)
    outcome = Outcome(score=None, curve=fit.curve, stopped_early=fit.stopped_early)
    if trial.component is not None:
        return outcome.but(score=fit.curve[-1]), None
    if fit.stopped_early and not fit.weights:
        return outcome.but(error="stopped before all of its networks were trained"), None

    description = Description(
        name=trial.name,
        recipe=recipe,
        settings=trial.settings,
        targets=dataset.targets,
        inputs=dataset.cube.variables[targets:],
        covers_network=dataset.covers_network,
        standard=dataset.standard,
        stations=bench.station_ids,
        horizon=bench.horizon,
        seed=bench.seed,
        parameters=fit.parameters,
        data_from=dataset.cube.start,
        validation_from=dataset.cube.time_at(dataset.validation_from),
        data_to=dataset.cube.time_at(dataset.cube.hours),
    )
    _, validation = bench.parts(recipe)
    predictor = load_predictor(description, fit.weights, adjacency, validation.batch(slice(1)))
    scaled = assessment.predict_all(predictor, validation)
    outcome = outcome.but(score=assessment.overall(validation, scaled))
    if not trial.final:
        return outcome, None

    arrays = {f"weights.{name}": array for name, array in fit.weights.items()} | vars(
        validation.features.scaler
    )
    arrays |= {
        "adjacency": adjacency,
        "measured": ~np.isnan(dataset.cube.values[..., :targets]).all(axis=1),
        "offsets": assessment.interval_offsets(validation, scaled),
        "naive_offsets": assessment.naive_offsets(validation),
    }
    judged = Assessment(
        relative_error=assessment.errors_by_band(validation, scaled),
        explanation=assessment.explain(predictor, validation),
    )
    return outcome, Model(description, judged, arrays)


def _fit(bench: Workbench, trial: Trial, adjacency: Floats, report: Report) -> Fit:
    match trial.recipe.learner:
        case "persistence":
            return Fit({})
        case "network":
            from shared.modelling.learners import neural

            return neural.fit(bench, trial, adjacency, report)
        case "random-forest" | "xgboost":
            from shared.modelling.learners import trees

            return trees.fit(bench, trial, report)
