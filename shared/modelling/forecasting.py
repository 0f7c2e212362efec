"""From a model and readings to forecasts. The service and the backtest both call `forecast`."""

from typing import NamedTuple

import numpy as np

from shared.aqi.catalogue import with_aqi
from shared.aqi.standard import LOOKBACK_HOURS
from shared.modelling.features import (
    CONTEXT_HOURS,
    Batch,
    Decomposer,
    Examples,
    Features,
    Indices,
    Singles,
    decompose_here,
)
from shared.modelling.learners.base import Predictor
from shared.modelling.model import QUANTILES, Description, Model
from shared.modelling.recipes import Recipe
from shared.modelling.scaling import Scaler
from shared.modelling.workbench import chunks
from shared.packing import Arrays
from shared.readings.cube import Cube
from shared.readings.trailing import Floats, carried_forward

HISTORY_HOURS = CONTEXT_HOURS + LOOKBACK_HOURS
MEDIAN = list(QUANTILES).index("q50")


class Forecasts(NamedTuple):
    variables: tuple[str, ...]
    quantiles: Singles  # (origin, station, lead, variable, quantile); NaN for what a station does not measure


class _Persistence:
    def __init__(self, description: Description):
        self.horizon, self.targets = description.horizon, len(description.targets)

    def __call__(self, batch: Batch) -> Singles:
        return np.repeat(batch.steps[:, :, -1:, : self.targets, 0], self.horizon, axis=2)

    def attention(self) -> None:
        return None


def load_predictor(description: Description, weights: Arrays, adjacency: Floats, example: Batch) -> Predictor:
    recipe = description.recipe
    match recipe.learner:
        case "persistence":
            return _Persistence(description)
        case "network":
            from shared.modelling.learners.network import Shape
            from shared.modelling.learners.neural import NeuralPredictor

            shape = Shape(description.horizon, len(description.stations), example)
            return NeuralPredictor(recipe, description.settings, shape, weights, adjacency)
        case "random-forest" | "xgboost":
            from shared.modelling.learners.trees import TreePredictor

            return TreePredictor(recipe, description.horizon, weights)


def forecast(
    model: Model, cube: Cube, origins: Indices, decomposer: Decomposer = decompose_here
) -> Forecasts:
    """Forecast from hours of the cube, each from the HISTORY_HOURS that end with it.

    A pollutant that the network has only begun to measure gets persistence until the next training.
    """
    description, targets = model.description, model.description.targets
    first = max(int(origins.min()) + 1 - HISTORY_HOURS, 0)
    cube, origins = cube.between(first, origins.max() + 1), origins - first
    if "aqi" in targets:
        cube = with_aqi(cube, description.standard)
    quantiles = _forecast(model, cube, origins, decomposer)
    if description.covers_network and (new := tuple(name for name in cube.pollutants if name not in targets)):
        extra = _forecast(_persistence_for(model, new), cube, origins, decomposer)
        return Forecasts((*targets, *new), np.concatenate([quantiles, extra], axis=3))
    return Forecasts(targets, quantiles)


def _forecast(model: Model, cube: Cube, origins: Indices, decomposer: Decomposer) -> Singles:
    description, arrays, recipe = model.description, model.arrays, model.description.recipe
    targets = len(description.targets)
    cube = cube.select((*description.targets, *description.inputs))
    scaler = Scaler(arrays["rooted"], arrays["centre"], arrays["width"])
    features = Features(cube, targets, scaler, recipe.style, description.stations)
    examples = Examples.at(origins, len(cube.stations), joined=recipe.joins_stations)
    weights = {
        name.removeprefix("weights."): array for name, array in arrays.items() if name.startswith("weights.")
    }

    quantiles = np.empty((*examples.stations.shape, description.horizon, targets, len(QUANTILES)), np.float32)
    predictor = None
    for chunk in chunks(examples):
        some = examples.take(chunk)
        batch = features.batch(some, features.modes(some, recipe.decomposition, decomposer))
        predictor = predictor or load_predictor(description, weights, _adjacency(model, cube), batch)
        median, spread = predictor(batch), features.spread(some)
        for place in range(len(QUANTILES)):
            quantiles[chunk, ..., place] = scaler.unscale(
                median + spread * arrays["offsets"][..., place]
            ).round(2)
    quantiles = quantiles.reshape(len(origins), len(cube.stations), *quantiles.shape[2:])
    # A station that has fallen silent keeps the forecasts that it had in training.
    measured = ~np.isnan(carried_forward(cube.values[..., :targets], CONTEXT_HOURS)[:, origins])
    measured |= _by_station(arrays["measured"], description, cube)[:, None]
    return np.where(measured.transpose(1, 0, 2)[:, :, None, :, None], quantiles, np.nan)


def _by_station(rows: Floats, description: Description, cube: Cube) -> Floats:
    """Rows for the stations trained on, as rows for the cube's; a new station's is zero."""
    places = {station: place for place, station in enumerate(description.stations)}
    padded = np.concatenate([rows, np.zeros_like(rows[:1])])
    return padded[[places.get(station.id, -1) for station in cube.stations]]


def _adjacency(model: Model, cube: Cube) -> Floats:
    """A new station stands alone, so that adding one changes no edge that the model learned with."""
    adjacency: Floats = model.arrays["adjacency"]
    if not model.description.recipe.joins_stations:
        return adjacency
    return _by_station(_by_station(adjacency, model.description, cube).T, model.description, cube).T


def _persistence_for(model: Model, pollutants: tuple[str, ...]) -> Model:
    count = len(pollutants)
    arrays = {
        "rooted": np.ones(count, bool),
        "centre": np.zeros(count),
        "width": np.ones(count),
        "adjacency": np.zeros((0, 0)),
        "measured": np.zeros((len(model.description.stations), count), bool),
        "offsets": model.arrays["naive_offsets"],
    }
    description = model.description.but(recipe=Recipe(learner="persistence"), targets=pollutants, inputs=())
    return Model(description, model.assessment, arrays)
