"""A model is a recipe of parts. This is the list of recipes."""

from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from shared.decomposition.spec import DecompositionSpec, Method

HORIZON = 72
STEPS = 24  # hours that a learner sees one by one

Form = Literal["channels", "per-mode"]
Graph = Literal["distance", "correlation", "variables", "identity"]

# A decomposition is repeated at every origin, so it averages fewer noisy copies than one made for a plot.
ROLLING_TRIALS = 20


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def but(self, **changes: object) -> Self:
        return self.model_validate(dict(self) | changes)


class ByLead(Frozen):
    """A number that moves from one value at the first lead to another by about the second day."""

    first: float = 1
    last: float = 1

    def by_lead(self, horizon: int) -> NDArray[np.float32]:
        """(lead, 1)"""
        fading = np.exp(-np.arange(horizon)[:, None] / 10)
        return (self.last + (self.first - self.last) * fading).astype(np.float32)


class Source(Frozen):
    """A weather variable or a declared input."""

    name: str
    measured: bool = Field(False, description="Whether the stations' readings give its past.")


class Style(Frozen):
    """How values are presented to a learner. The defaults are the service's; each paper has its own."""

    scaling: Literal["root", "min-max", "standard"] = "root"
    loss: Literal["absolute", "squared"] = "absolute"
    # `lags` are the values alone. `calendar` adds gap masks, the hour and the weekday. `context` adds slow
    # means, daily cycles, neighbours and the station's identity, and predicts a blend of recent levels.
    features: Literal["lags", "calendar", "context"] = "context"


class Recipe(Frozen):
    learner: Literal["persistence", "baseline", "network", "random-forest", "xgboost"] = "network"
    encoder: Literal["gru", "lstm", "bilstm", "cnn-gru", "flat", "none"] = "gru"
    decomposition: DecompositionSpec | None = None
    # One network with the components as input channels, or a network for each component, summed.
    form: Form = "channels"
    mixing: Literal["gcn", "attention"] | None = None
    graph: Graph = "distance"
    style: Style = Style()
    outside: tuple[str, ...] = Field(
        (), description="The weather variables and declared inputs that it reads."
    )

    @property
    def joins_stations(self) -> bool:
        """Whether an example is the whole network at one origin, rather than one station."""
        return self.mixing is not None and self.graph != "variables"

    @property
    def components(self) -> list[int | None]:
        """The component that each network predicts; None is the series itself."""
        if self.decomposition and self.form == "per-mode":
            return list(range(self.decomposition.components))
        return [None]


def rolling(method: Method) -> DecompositionSpec:
    return DecompositionSpec(method=method, trials=ROLLING_TRIALS)


ModelName = Literal[
    "auto",
    "persistence",
    "gru",
    "vmd-gru",
    "ssa-vmd-gru",
    "gcn",
    "gcn-att",
    "emd-gcn",
    "eemd-gru-gcn",
    "eemd-gru-gcn-att",
    "random-forest",
    "xgboost",
    "emd-lstm",
    "cnn-gru",
    "vmd-bilstm",
]

RECIPES: dict[ModelName, Recipe] = {
    "persistence": Recipe(learner="persistence"),
    "gru": Recipe(),
    "vmd-gru": Recipe(decomposition=rolling("vmd")),
    "ssa-vmd-gru": Recipe(decomposition=rolling("vmd")),
    "gcn": Recipe(encoder="flat", mixing="gcn"),
    "gcn-att": Recipe(encoder="flat", mixing="attention"),
    "emd-gcn": Recipe(encoder="flat", mixing="gcn", decomposition=rolling("emd")),
    "eemd-gru-gcn": Recipe(mixing="gcn", decomposition=rolling("eemd")),
    "eemd-gru-gcn-att": Recipe(mixing="attention", decomposition=rolling("eemd")),
    "random-forest": Recipe(learner="random-forest"),
    "xgboost": Recipe(learner="xgboost"),
    "emd-lstm": Recipe(encoder="lstm", decomposition=rolling("emd"), form="per-mode"),
    "cnn-gru": Recipe(encoder="cnn-gru"),
    "vmd-bilstm": Recipe(encoder="bilstm", decomposition=rolling("vmd"), form="per-mode"),
}
SEARCHED: frozenset[ModelName] = frozenset({"ssa-vmd-gru"})
FORM_BY_VALIDATION: frozenset[ModelName] = frozenset({"vmd-gru", "ssa-vmd-gru"})
