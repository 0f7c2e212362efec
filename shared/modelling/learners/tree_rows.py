"""The rows that tree models read: one for each example and lead."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from shared.modelling.context import VALUE
from shared.modelling.features import Batch, Indices
from shared.modelling.learners.inputs import inputs_of
from shared.modelling.recipes import STEPS, Recipe
from shared.readings.trailing import Singles

# A change is learned in units of its usual size, so that the first leads weigh as much as the last.
SETTLING_HOURS = 8


class Rows(NamedTuple):
    """A forecast is `base + scale * output`."""

    features: Singles  # (example, lead, feature)
    base: Singles  # (example, lead)
    scale: Singles


class TreeRows:
    def __init__(self, recipe: Recipe, batch: Batch, horizon: int):
        self._batch = batch
        self._inputs = inputs_of(recipe, batch, horizon) if recipe.style.features == "context" else None

    def of(self, target: int, leads: Indices) -> Rows:
        """For `leads` (example, lead), counted from 0."""
        batch, inputs, count = self._batch, self._inputs, len(leads)
        steps, modes, example = batch.steps[:, 0], batch.modes[:, 0, :, target], np.arange(count)[:, None]
        varying: list[np.typing.NDArray[Any]] = [leads]
        if inputs is None:
            fixed = [steps, modes, batch.calendar[:, 0, STEPS - 1]]
            base, scale = np.zeros(leads.shape, np.float32), np.ones(leads.shape, np.float32)
        else:
            # Trees cannot extrapolate, so they see and predict departures from recent levels. The slow mean
            # itself is left out: it tells the date, and so lets them memorise episodes.
            values = steps[..., VALUE]
            fixed = [
                inputs.own[:, 0, target],
                inputs.slower[:, 0, target, :-1],
                inputs.anchors[:, 0, target, :-1],
                modes[:, -3:],
            ]
            fixed += [
                values[:, -1] - batch.summary[:, 0, :, 0],
                values.mean(axis=1) - batch.summary[:, 0, :, 0],
            ]
            fixed += [values[:, -1:] - values[:, [-2, -7, 0]], batch.wind[:, 0]]
            base, scale = (
                inputs.prior[example, 0, leads, target],
                np.sqrt(1 - np.exp(-(leads + 1) / SETTLING_HOURS)),
            )
            varying += [
                batch.calendar[example, 0, STEPS + leads],
                inputs.cycles[example, 0, :, leads % STEPS, target],
            ]
            varying += [base - batch.summary[:, 0, target, :1], base - values[:, -1:, target]]
        flat = np.hstack([array.reshape(count, -1) for array in fixed])[:, None]
        columns = [np.broadcast_to(flat, (*leads.shape, flat.shape[-1])), *map(np.atleast_3d, varying)]
        return Rows(np.concatenate(columns, axis=-1, dtype=np.float32), base, scale.astype(np.float32))


class TreePredictor:
    """`models` has a function from rows to outputs for each target."""

    EXAMPLES_AT_ONCE = 256

    def __init__(self, recipe: Recipe, horizon: int, models: Sequence[Callable[[Singles], Singles]]):
        self.recipe, self.horizon, self.models = recipe, horizon, models

    def __call__(self, batch: Batch) -> Singles:
        forecast = np.empty((len(batch.steps), 1, self.horizon, len(self.models)), np.float32)
        for first in range(0, len(forecast), self.EXAMPLES_AT_ONCE):
            some = slice(first, first + self.EXAMPLES_AT_ONCE)
            rows = TreeRows(self.recipe, batch.take(some), self.horizon)
            leads = np.tile(np.arange(self.horizon), (len(forecast[some]), 1))
            for target, model in enumerate(self.models):
                features, base, scale = rows.of(target, leads)
                forecast[some, 0, :, target] = base + scale * model(features.reshape(leads.size, -1)).reshape(
                    leads.shape
                )
        return forecast

    def attention(self) -> None:
        return None
