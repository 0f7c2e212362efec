"""Cheap scores of a decomposition's parameters, for tuning them without training a network."""

import numpy as np
from scipy.signal import hilbert
from scipy.special import entr

from shared.modelling.assessment import overall
from shared.modelling.features import WINDOW
from shared.modelling.recipes import Recipe
from shared.modelling.workbench import Part, Workbench
from shared.readings.trailing import Singles

TRAINING_EXAMPLES = 2000
VALIDATION_EXAMPLES = 1000
ENTROPY_WINDOWS = 100
RIDGE_PENALTY = 10.0


def _draw(bench: Workbench, recipe: Recipe) -> tuple[Part, Part]:
    return bench.draw(recipe.but(mixing=None), TRAINING_EXAMPLES, VALIDATION_EXAMPLES)


def ridge_error(bench: Workbench, recipe: Recipe) -> float:
    """The validation error of a linear forecast of each target's change from its own components."""
    training, validation = _draw(bench, recipe)
    changes = training.labels(slice(None)) - training.features.last(training.examples)
    forecast = np.repeat(validation.features.last(validation.examples), bench.horizon, axis=2)
    known, unseen = _lagged_components(training), _lagged_components(validation)
    for target in range(len(known)):
        for lead in range(bench.horizon):
            rows = ~np.isnan(changes[:, 0, lead, target])
            inputs = known[target][rows]
            gram = inputs.T @ inputs + RIDGE_PENALTY * np.eye(inputs.shape[1])
            weights = np.linalg.solve(gram, inputs.T @ changes[rows, 0, lead, target])
            forecast[:, 0, lead, target] += unseen[target] @ weights
    return overall(validation, forecast)


def _lagged_components(part: Part) -> Singles:
    """(target, example, input)"""
    modes = part.batch(slice(None)).modes[:, 0, [0, 12, 18, 21, 22, 23]]
    return modes.transpose(2, 0, 1, 3).reshape(modes.shape[2], len(modes), -1)


def envelope_entropy(bench: Workbench, recipe: Recipe) -> float:
    """The smallest envelope entropy among a training window's modes, as a share of the largest possible."""
    assert recipe.decomposition is not None
    training, _ = _draw(bench, recipe)
    origins, stations = training.examples.take(slice(ENTROPY_WINDOWS))
    components = training.features.components(
        stations[:, 0], origins, recipe.decomposition, WINDOW, bench.decomposer
    )
    envelopes = np.abs(hilbert(components[..., :-1], axis=1)) + 1e-12
    entropy = entr(envelopes / envelopes.sum(axis=1, keepdims=True)).sum(axis=1)
    return float(entropy.min(axis=-1).mean() / np.log(WINDOW))
