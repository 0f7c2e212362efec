"""From a stored model's members to one function that forecasts."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from shared.modelling.context import VALUE
from shared.modelling.features import Batch
from shared.modelling.learners.base import Predictor
from shared.modelling.learners.inputs import prior_of
from shared.modelling.model import Description, Member
from shared.modelling.recipes import STEPS
from shared.modelling.weather_errors import WEATHER_ERRORS
from shared.packing import Arrays, under
from shared.readings.trailing import Floats, Singles


class _Rule:
    """Persistence and the baseline, which learn nothing."""

    def __init__(self, horizon: int, *, persists: bool):
        self.horizon, self.persists = horizon, persists

    def __call__(self, batch: Batch) -> Singles:
        if self.persists:
            return np.repeat(batch.steps[:, :, -1:, : batch.targets, VALUE], self.horizon, axis=2)
        return prior_of(batch, self.horizon)

    def attention(self) -> None:
        return None


def load_member(
    description: Description, member: Member, weights: Arrays, adjacency: Floats, example: Batch
) -> Predictor:
    recipe = member.recipe
    if recipe.learner in ("persistence", "baseline"):
        return _Rule(description.horizon, persists=recipe.learner == "persistence")
    if description.runtime == "onnx":
        from shared.modelling.learners.portable import load_portable

        return load_portable(recipe, description.horizon, weights)
    if recipe.learner == "network":
        from shared.modelling.learners.network import Shape
        from shared.modelling.learners.neural import NeuralPredictor

        shape = Shape(description.horizon, len(description.targets), len(description.stations))
        return NeuralPredictor(member, shape, example, weights, adjacency)
    from shared.modelling.learners.trees import load_trees

    return load_trees(recipe, description.horizon, weights)


def informed_leads(batch: Batch, horizon: int) -> NDArray[np.bool_]:
    """(example, node, lead, 1): where the members that read outside values have them."""
    known = ~np.isnan(batch.outside)
    if weather := [place for place, name in enumerate(batch.sources) if name in WEATHER_ERRORS]:
        # Up to the first gap: the networks never saw weather with holes in it.
        complete = known[:, :, STEPS : STEPS + horizon, weather].all(axis=-1, keepdims=True)
        return np.asarray(np.logical_and.accumulate(complete, axis=2))
    return np.asarray(known.any(axis=(2, 3), keepdims=True).repeat(horizon, axis=2))


def weighted_mean(members: Sequence[Member], forecasts: Sequence[Singles]) -> Singles:
    weights = np.stack([member.weight.by_lead(forecasts[0].shape[2]) for member in members])
    shares = weights / weights.sum(axis=0)
    return np.asarray((shares[:, None, None] * np.stack(forecasts)).sum(axis=0))


class Blend:
    """The members' weighted mean. Without outside values it is exactly that of the members that need none."""

    def __init__(self, description: Description, arrays: Arrays, adjacency: Floats, example: Batch):
        self.description = description
        self.predictors = [
            load_member(description, member, under(f"weights.{place}.", arrays), adjacency, example)
            for place, member in enumerate(description.members)
        ]

    def group(self, batch: Batch, *, informed: bool) -> Singles:
        pairs = zip(self.description.members, self.predictors, strict=True)
        members, predictors = zip(
            *(pair for pair in pairs if bool(pair[0].recipe.outside) == informed), strict=True
        )
        return weighted_mean(members, [predictor(batch) for predictor in predictors])

    def __call__(self, batch: Batch) -> Singles:
        plain, horizon = self.group(batch, informed=False), self.description.horizon
        if (
            not (share := self.description.informed_share)
            or not (known := informed_leads(batch, horizon)).any()
        ):
            return plain
        return np.where(
            known, plain + share.by_lead(horizon) * (self.group(batch, informed=True) - plain), plain
        )

    def attention(self) -> Floats | None:
        return self.predictors[0].attention()
