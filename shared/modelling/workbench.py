"""A dataset with everything that its trials can share: features, examples and decompositions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from shared.errors import InputError
from shared.modelling.budgets import Budget
from shared.modelling.dataset import Dataset
from shared.modelling.features import Batch, Decomposer, Examples, Features, Indices
from shared.modelling.model import Model
from shared.modelling.recipes import STEPS, Recipe, Style
from shared.modelling.scaling import Scaler
from shared.readings.hourly import HOUR
from shared.readings.trailing import Singles

MIN_GRAPH_ORIGINS = 64
STATION_ORIGINS_PER_CHUNK = 4096


def chunks(examples: Examples) -> list[slice]:
    """Pieces small enough to hold as batches."""
    size = max(1, STATION_ORIGINS_PER_CHUNK // examples.stations.shape[1])
    return [slice(first, first + size) for first in range(0, len(examples.origins), size)]


@dataclass
class Part:
    """The training or the validation examples of one recipe. No label lies at or after hour `before`."""

    bench: Workbench
    recipe: Recipe
    features: Features
    examples: Examples
    before: int

    def __len__(self) -> int:
        return len(self.examples.origins)

    def batch(self, which: slice | Indices, random: np.random.Generator | None = None) -> Batch:
        """Simulated weather has the same errors each time, unless `random` draws new ones."""
        random = random or np.random.default_rng(self.bench.seed)
        return self.features.batch(self.examples.take(which), self._modes[which], self.before, random)

    def labels(self, which: slice | Indices, component: int | None = None) -> Singles:
        """A component's label is its newest value in the window that ends at the lead, so labels add up."""
        examples = self.examples.take(which)
        labels = self.features.labels(examples, self.bench.horizon, self.before)
        if component is None:
            return labels
        return np.where(
            np.isnan(labels), np.nan, self._newest_components[..., component][self._ahead(examples)]
        )

    def _ahead(self, examples: Examples) -> tuple[Indices, Indices]:
        hours = examples.origins[:, None, None] + np.arange(1, self.bench.horizon + 1)
        return examples.stations[..., None], np.minimum(hours, self.before - 1)

    @cached_property
    def _modes(self) -> NDArray[np.float16]:
        # The largest array of a run. Half precision is ample for inputs on a unit scale.
        pieces = (
            self.features.modes(self.examples.take(chunk), self.recipe.decomposition, self.bench.decomposer)
            for chunk in chunks(self.examples)
        )
        return np.concatenate([piece.clip(-6e4, 6e4).astype(np.float16) for piece in pieces])

    @cached_property
    def _newest_components(self) -> Singles:
        spec = self.recipe.decomposition
        assert spec is not None
        needed = np.zeros((len(self.bench.dataset.cube.stations), self.before), bool)
        needed[self._ahead(self.examples)] = True
        stations, hours = np.nonzero(needed)
        newest = np.zeros((*needed.shape, self.features.targets, spec.components), np.float32)
        for chunk in chunks(Examples(hours, stations[:, None])):
            pairs = stations[chunk], hours[chunk]
            newest[pairs] = self.features.components(*pairs, spec, 1, self.bench.decomposer)[:, 0]
        return newest


class Workbench:
    # The parts of the last few recipes stay in memory.
    KEPT_PARTS = 2

    def __init__(self, dataset: Dataset, budget: Budget, horizon: int, seed: int, decomposer: Decomposer):
        self.dataset, self.budget, self.horizon, self.seed = dataset, budget, horizon, seed
        self.decomposer = decomposer
        self.parent: Model | None = None  # whose weights networks start from
        self.training_cube = dataset.cube.between(0, dataset.validation_from)
        self.station_ids = tuple(station.id for station in dataset.cube.stations)
        self._features: dict[Style, Features] = {}
        self._parts: dict[object, tuple[Part, Part]] = {}

    def features(self, style: Style) -> Features:
        if style not in self._features:
            scaler = Scaler.fit(self.training_cube, style)
            self._features[style] = Features(
                self.dataset.cube,
                len(self.dataset.targets),
                scaler,
                style,
                self.station_ids,
                self.training_cube.hours * HOUR,
            )
        return self._features[style]

    def parts(self, recipe: Recipe) -> tuple[Part, Part]:
        """Training and validation. Recipes that differ only in their learner share them."""
        key = recipe.style, recipe.joins_stations, recipe.decomposition, recipe.outside
        if key not in self._parts:
            if len(self._parts) == self.KEPT_PARTS:
                del self._parts[next(iter(self._parts))]
            self._parts[key] = self.draw(recipe, self.budget.examples, self.budget.validation_examples)
        return self._parts[key]

    def draw(self, recipe: Recipe, training: int, validation: int) -> tuple[Part, Part]:
        """At most this many station-origins on each side of the split, in random order."""
        split, end = self.dataset.validation_from, self.dataset.cube.hours
        features = self.features(recipe.style)
        if sources := tuple(source for source in self.dataset.sources if source.name in recipe.outside):
            features = features.with_sources(self.dataset.cube, sources, split)
        return (
            self._draw(recipe, features, "training", STEPS - 1, split, training),
            self._draw(recipe, features, "validation", split - 1, end, validation),
        )

    def _draw(
        self, recipe: Recipe, features: Features, name: str, first: int, before: int, count: int
    ) -> Part:
        usable = features.usable_origins(first, before, self.horizon)
        if not usable.any():
            raise InputError(
                f"too little history to train: the {name} period has no consecutive readings of a target"
            )
        random = np.random.default_rng(self.seed)
        if recipe.joins_stations:
            origins = random.permutation(np.flatnonzero(usable.any(axis=0)))
            examples = Examples.at(
                origins[: max(count // len(usable), MIN_GRAPH_ORIGINS)] + first, len(usable), joined=True
            )
        else:
            stations, hours = np.unravel_index(
                random.permutation(np.flatnonzero(usable))[:count], usable.shape
            )
            examples = Examples(hours + first, stations[:, None])
        return Part(self, recipe, features, examples, before)
