"""Running one trial. Celery workers and the offline commands both call `run_trial`."""

from collections.abc import Sequence
from time import perf_counter

import numpy as np

from shared.modelling import assessment
from shared.modelling.graphs import build_graph
from shared.modelling.intervals import leaning
from shared.modelling.learners.base import Fit, Report
from shared.modelling.model import Assessment, Description, Explanation, Member, Model
from shared.modelling.paths import dependence
from shared.modelling.predictors import Blend, informed_leads, load_member
from shared.modelling.trials import Outcome, Trial
from shared.modelling.workbench import Workbench
from shared.packing import Arrays, under
from shared.readings.trailing import Floats

_UNASSESSED = Assessment(relative_error={}, explanation=Explanation(importance={}, attention=None))


def run_trial(
    bench: Workbench, trial: Trial, report: Report = lambda _: None, members: Sequence[Model] = ()
) -> tuple[Outcome, Model | None]:
    """The outcome, and the model if the trial keeps one. Settings that diverge get no score.

    `members` are the models of the trials that this one blends.
    """
    started = perf_counter()
    try:
        outcome, model = _blend(bench, trial, members) if trial.blends else _run(bench, trial, report)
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

    member = Member(recipe=recipe, settings=trial.settings, weight=trial.weight)
    description = Description(
        name=trial.name,
        members=(member,),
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
    arrays = {f"weights.0.{name}": array for name, array in fit.weights.items()} | {"adjacency": adjacency}
    if trial.stage == "final":
        score, model = _assessed(bench, description, arrays)
        return outcome.but(score=score), model
    _, validation = bench.parts(recipe)
    predictor = load_member(description, member, fit.weights, adjacency, validation.batch(slice(1)))
    outcome = outcome.but(score=assessment.overall(validation, assessment.predict_all(predictor, validation)))
    if trial.stage == "inputs":
        outcome = outcome.but(importance=assessment.source_importance(predictor, validation))
    return outcome, Model(description, _UNASSESSED, arrays) if trial.stage == "member" else None


def _blend(bench: Workbench, trial: Trial, members: Sequence[Model]) -> tuple[Outcome, Model]:
    arrays: Arrays = {"adjacency": np.zeros((0, 0))}
    for place, model in enumerate(members):
        arrays |= {
            f"weights.{place}.{name}": array for name, array in under("weights.0.", model.arrays).items()
        }
    description = members[0].description.but(
        members=[model.description.members[0] for model in members],
        parameters=sum(model.description.parameters for model in members),
    )
    score, blended = _assessed(bench, description, arrays)
    for name in blended.arrays.keys() & {"offsets", "informed_offsets"}:
        blended.arrays[name] = leaning(blended.arrays[name])
    return Outcome(score=score), blended


def _assessed(bench: Workbench, description: Description, arrays: Arrays) -> tuple[float, Model]:
    """The score is that without outside values, which validation may have had to simulate."""
    dataset, horizon, members = bench.dataset, bench.horizon, description.members
    training, validation = bench.parts(members[0].recipe)
    _, outside = bench.parts(members[-1].recipe)
    blend = Blend(description, arrays, arrays["adjacency"], outside.batch(slice(1)))
    scaled = assessment.predict_all(lambda batch: blend.group(batch, informed=False), validation)
    errors = assessment.errors_in_spreads(validation, scaled)
    arrays = arrays | vars(validation.features.scaler)
    arrays |= {
        "measured": (~np.isnan(dataset.cube.values[..., : len(dataset.targets)])).max(axis=1),
        "offsets": assessment.interval_offsets(training, validation, scaled),
        "paths": dependence(dict(zip(dataset.targets, np.moveaxis(errors, -1, 0), strict=True)), horizon),
    }
    explained, informed_error = validation, None
    if members[-1].recipe.outside:
        informed = assessment.predict_all(lambda batch: blend.group(batch, informed=True), outside)
        known = assessment.predict_all(lambda batch: informed_leads(batch, horizon), outside) > 0
        if share := assessment.best_share(outside, scaled, informed, known):
            mixed = scaled + share.by_lead(horizon) * (informed - scaled)
            arrays |= {
                "informed_offsets": assessment.interval_offsets(
                    training, outside, np.where(known, mixed, np.nan)
                )
            }
            arrays |= {"outside_scale": outside.features.outside_scale}
            explained, informed_error = (
                outside,
                assessment.errors_by_band(outside, np.where(known, mixed, scaled)),
            )
            blend.description = description = description.but(
                informed_share=share, sources=outside.features.sources
            )
        else:
            description = description.but(members=[member for member in members if not member.recipe.outside])
    judged = Assessment(
        relative_error=assessment.errors_by_band(validation, scaled),
        informed_error=informed_error,
        explanation=assessment.explain(blend, explained),
    )
    return assessment.overall(validation, scaled), Model(description, judged, arrays)


def _fit(bench: Workbench, trial: Trial, adjacency: Floats, report: Report) -> Fit:
    match trial.recipe.learner:
        case "persistence" | "baseline":
            return Fit({})
        case "network":
            from shared.modelling.learners import neural

            return neural.fit(bench, trial, adjacency, report)
        case "random-forest" | "xgboost":
            from shared.modelling.learners import trees

            return trees.fit(bench, trial, report)
