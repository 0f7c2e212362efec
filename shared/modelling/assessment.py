"""What the validation hours say about a fitted model: its score, its intervals and what it relies on."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product

import numpy as np
from numpy.typing import NDArray

from shared.modelling.features import Batch
from shared.modelling.intervals import offsets_from
from shared.modelling.learners.base import Predictor
from shared.modelling.learners.inputs import prior_of
from shared.modelling.metrics import relative_error
from shared.modelling.model import Attention, Explanation
from shared.modelling.recipes import ByLead
from shared.modelling.workbench import Part, chunks
from shared.readings.trailing import Floats, Singles

EXPLAINED_STATION_ORIGINS = 384
MIN_EXPLAINED_EXAMPLES = 16
SHARES = (0, 0.25, 0.5, 0.7, 0.85, 1)


def predict_all(predictor: Callable[[Batch], np.typing.NDArray[np.generic]], part: Part) -> Singles:
    return np.concatenate([predictor(part.batch(chunk)) for chunk in chunks(part.examples)], dtype=np.float32)


def errors_by_band(part: Part, scaled: Singles) -> dict[str, float | None]:
    """For forecasts of the part's leading examples, against persistence."""
    which = slice(len(scaled))
    last, unscale = part.features.last(part.examples.take(which)), part.features.scaler.unscale
    power = 1 if part.recipe.style.loss == "absolute" else 2
    return relative_error(unscale(scaled), unscale(last), unscale(part.labels(which)), power)


def overall(part: Part, scaled: Singles) -> float:
    """The mean over the bands; the error itself where persistence is perfect and there is no ratio."""
    ratios = [ratio for ratio in errors_by_band(part, scaled).values() if ratio is not None]
    return float(np.mean(ratios) if ratios else np.nanmean(np.abs(scaled - part.labels(slice(len(scaled))))))


def best_share(part: Part, plain: Singles, informed: Singles, known: NDArray[np.bool_]) -> ByLead | None:
    """How far to move from the plain members' forecast to that of the informed ones; None for not at all."""
    shares = [ByLead(first=first, last=last) for first, last in product(SHARES, SHARES)]
    step, labels = (informed - plain) * known, part.labels(slice(None))

    def error(share: ByLead) -> float:
        missed = np.nansum(np.abs(plain + share.by_lead(plain.shape[2]) * step - labels), axis=(0, 1, 3))
        return float(missed @ np.arange(1.0, len(missed) + 1) ** -0.75)

    best = min(shares, key=error)
    return best if best != shares[0] else None


def errors_in_spreads(part: Part, scaled: Singles) -> Singles:
    """(station-origin, lead, target), for forecasts of the part's leading examples."""
    which = slice(len(scaled))
    errors = (part.labels(which) - scaled) / part.features.spread(part.examples.take(which), scaled.shape[2])
    return errors.reshape(-1, *errors.shape[2:])


def interval_offsets(training: Part, validation: Part, scaled: Singles) -> Floats:
    horizon = scaled.shape[2]
    earlier = errors_in_spreads(training, prior_of(training.batch(chunks(training.examples)[0]), horizon))
    reference = errors_in_spreads(validation, predict_all(lambda batch: prior_of(batch, horizon), validation))
    errors = errors_in_spreads(validation, scaled)
    at_large = np.concatenate([earlier, reference[: len(earlier) // 4]])
    return offsets_from(errors, np.where(np.isnan(errors), np.nan, reference), at_large)


def explain(predictor: Predictor, part: Part) -> Explanation:
    count = max(MIN_EXPLAINED_EXAMPLES, EXPLAINED_STATION_ORIGINS // part.examples.stations.shape[1])
    batch = part.batch(slice(count))
    baseline = overall(part, predictor(batch))
    weights, variables = predictor.attention(), part.bench.dataset.cube.variables
    axes = {"steps": 3, "modes": 3, "cycles": 3, "gradients": 3, "summary": 2}
    shuffled = {name: _shuffled(batch, axes, place) for place, name in enumerate(variables)}
    for place, name in enumerate(batch.sources):
        shuffled[f"{name}, from outside"] = _shuffled(batch, {"outside": 3}, place)
    importance = {
        name: overall(part, predictor(each)) / max(baseline, 1e-9) - 1 for name, each in shuffled.items()
    }
    nodes = part.bench.station_ids if part.recipe.joins_stations else variables
    return Explanation(
        importance=dict(sorted(importance.items(), key=lambda item: -item[1])),
        attention=None if weights is None else Attention(nodes=nodes, weights=weights.round(5).tolist()),
    )


def source_importance(predictor: Predictor, part: Part) -> dict[str, float]:
    batch = part.batch(chunks(part.examples)[0])
    baseline = max(overall(part, predictor(batch)), 1e-9)
    return {
        name: overall(part, predictor(_shuffled(batch, {"outside": 3}, place))) / baseline - 1
        for place, name in enumerate(batch.sources)
    }


def _shuffled(batch: Batch, axes: dict[str, int], variable: int) -> Batch:
    """The examples are in random order, so each takes the variable from its neighbour."""

    def swap(array: Singles, axis: int) -> Singles:
        swapped, at = array.copy(), (*[slice(None)] * axis, slice(variable, variable + 1))
        swapped[at] = np.roll(array[at], 1, axis=0)
        return swapped

    return replace(batch, **{name: swap(getattr(batch, name), axis) for name, axis in axes.items()})  # type: ignore[arg-type]
