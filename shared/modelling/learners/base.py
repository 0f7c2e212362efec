"""What every learner takes and gives."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from shared.modelling.features import Batch
from shared.packing import Arrays
from shared.readings.trailing import Floats, Singles

# Called often with the share of the trial that is done. It may raise to cancel.
Report = Callable[[float], None]


class Fit(NamedTuple):
    weights: Arrays
    curve: tuple[float, ...] = ()
    stopped_early: bool = False
    parameters: int = 0


class Predictor(Protocol):
    def __call__(self, batch: Batch) -> Singles:
        """Scaled forecasts, (example, node, lead, target)."""

    def attention(self) -> Floats | None:
        """The latest call's mean weights, (node, neighbour)."""
