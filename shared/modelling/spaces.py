"""Between a search's points in [-1, 1]^d and real settings."""

from collections.abc import Sequence
from math import exp, log
from typing import NamedTuple

import numpy as np

from shared.decomposition.spec import DecompositionSpec
from shared.modelling.budgets import Budget, Settings
from shared.modelling.recipes import Recipe
from shared.search.protocol import Points


class Axis(NamedTuple):
    """A logarithmic range. Values are rounded, so that near points share a trial."""

    low: float
    high: float
    multiple: int | None = None  # else two significant digits

    def value(self, coordinate: float) -> float:
        value = self.low * exp((coordinate + 1) / 2 * log(self.high / self.low))
        return round(value / self.multiple) * self.multiple if self.multiple else float(f"{value:.1e}")

    def coordinate(self, value: float) -> float:
        return 2 * log(value / self.low) / log(self.high / self.low) - 1


class Space(NamedTuple):
    axes: Sequence[Axis]
    start: Points

    @classmethod
    def around(cls, *axes: tuple[Axis, float]) -> Space:
        return cls([axis for axis, _ in axes], np.array([axis.coordinate(value) for axis, value in axes]))

    def values(self, point: Points) -> list[float]:
        return [axis.value(coordinate) for axis, coordinate in zip(self.axes, point, strict=True)]


def network_space(recipe: Recipe, budget: Budget) -> Space:
    usual = budget.settings_for(recipe)
    if recipe.mixing:
        # Heads are searched by their power of two, plus one.
        heads = [(Axis(1, 4, 1), float(usual.heads.bit_length()))] if recipe.mixing == "attention" else []
        return Space.around(
            (Axis(16, 128, 8), usual.widths[0]),
            (Axis(1, 3, 1), usual.graph_layers),
            (Axis(1e-4, 1e-2), usual.learning_rate),
            *heads,
        )
    return Space.around(
        (Axis(16, budget.widest[0], 8), usual.widths[0]),
        (Axis(16, budget.widest[1], 8), usual.widths[1]),
        (Axis(1e-4, 3e-2), usual.learning_rate),
        (Axis(1e-6, 1e-2), usual.weight_decay),
    )


def settings_at(point: Points, recipe: Recipe, budget: Budget) -> Settings:
    usual = budget.settings_for(recipe)
    width, second, rate, *rest = network_space(recipe, budget).values(point)
    if recipe.mixing:
        heads = 2 ** int(rest[0] - 1) if rest else usual.heads
        return usual.but(widths=(width,), graph_layers=second, learning_rate=rate, heads=heads)
    return usual.but(widths=(width, second), learning_rate=rate, weight_decay=rest[0])


VMD_SPACE = Space.around((Axis(3, 10, 1), 5), (Axis(100, 5000), 2000))


def vmd_at(point: Points, spec: DecompositionSpec) -> DecompositionSpec:
    modes, alpha = VMD_SPACE.values(point)
    return spec.model_copy(update={"modes": int(modes), "alpha": alpha})
