"""What the validation hours say about a fitted model: its score, its intervals and what it relies on."""

import numpy as np

from shared.modelling.features import Batch, Indices, Singles
from shared.modelling.learners.base import Predictor
from shared.modelling.metrics import relative_error
from shared.modelling.model import QUANTILES, Attention, Explanation
from shared.modelling.workbench import Part, chunks
from shared.readings.trailing import Floats, mean_present

EXPLAINED_STATION_ORIGINS = 512
MIN_EXPLAINED_EXAMPLES = 16
MIN_ERRORS_FOR_QUANTILES = 20


def predict_all(predictor: Predictor, part: Part) -> Singles:
    return np.concatenate([predictor(part.batch(chunk)) for chunk in chunks(part.examples)])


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


def interval_offsets(part: Part, scaled: Singles) -> Floats:
    """(lead, target, quantile): how far each bound lies from the median, in units of the recent spread.

    They are symmetric on the learner's scale, as one validation period's bias says little about the next.
    """
    errors = np.abs(part.labels(slice(None)) - scaled) / part.features.spread(part.examples)
    errors = errors.reshape(-1, *errors.shape[2:])
    sides = 2 * np.array(list(QUANTILES.values())) - 1
    # Where a lead or a target has too few errors, all of them together stand in.
    sizes = np.tile(np.nanquantile(errors, np.abs(sides)), (*errors.shape[1:], 1))
    enough = (~np.isnan(errors)).sum(axis=0) >= MIN_ERRORS_FOR_QUANTILES
    if enough.any():
        sizes[enough] = np.nanquantile(errors[:, enough], np.abs(sides), axis=0).T
    return np.asarray(sizes * np.sign(sides))


def naive_offsets(part: Part) -> Floats:
    """Persistence's intervals, pooled over the targets: (lead, 1, quantile)."""
    return mean_present(interval_offsets(part, part.features.last(part.examples)), 1)[:, None]


def explain(predictor: Predictor, part: Part) -> Explanation:
    count = max(MIN_EXPLAINED_EXAMPLES, EXPLAINED_STATION_ORIGINS // part.examples.stations.shape[1])
    batch = part.batch(slice(count))
    baseline = overall(part, predictor(batch))
    weights, variables = predictor.attention(), part.bench.dataset.cube.variables
    # The examples are in random order, so each takes the variable from its neighbour.
    donors = np.roll(np.arange(len(batch.steps)), 1)
    importance = {
        name: overall(part, predictor(_shuffled(batch, variable, donors))) / max(baseline, 1e-9) - 1
        for variable, name in enumerate(variables)
    }
    nodes = part.bench.station_ids if part.recipe.joins_stations else variables
    return Explanation(
        importance=dict(sorted(importance.items(), key=lambda item: -item[1])),
        attention=None if weights is None else Attention(nodes=nodes, weights=weights.round(5).tolist()),
    )


def _shuffled(batch: Batch, variable: int, donors: Indices) -> Batch:
    def swap(array: Singles, axis: int) -> Singles:
        swapped, at = array.copy(), (*[slice(None)] * axis, slice(variable, variable + 1))
        swapped[at] = array[at][donors]
        return swapped

    return batch._replace(
        steps=swap(batch.steps, 3),
        modes=swap(batch.modes, 3),
        profile=swap(batch.profile, 3),
        summary=swap(batch.summary, 2),
    )
