"""A trained model as data: a description and arrays. Holding one imports neither torch nor xgboost."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, ValidationError
from safetensors import SafetensorError

from shared.aqi.ids import StandardId
from shared.errors import InputError
from shared.modelling.budgets import Settings
from shared.modelling.recipes import ByLead, Frozen, ModelName, Recipe, Source
from shared.packing import Arrays, pack, unpack
from shared.readings.variables import POLLUTANTS

QUANTILES = {"q05": 0.05, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q95": 0.95}


class Member(Frozen):
    recipe: Recipe
    settings: tuple[Settings, ...]
    weight: ByLead = ByLead()


class Description(Frozen):
    name: ModelName | Literal["baseline"]
    members: tuple[Member, ...] = Field(
        description="Several for `auto`; those that read outside values come last."
    )
    informed_share: ByLead | None = Field(
        None, description="The weight of those last ones, where they have their values."
    )
    sources: tuple[Source, ...] = Field((), description="The outside values that they read.")
    runtime: Literal["native", "onnx"] = "native"
    targets: tuple[str, ...]
    inputs: tuple[str, ...] = Field(description="Variables read besides the targets.")
    covers_network: bool = Field(
        description="Whether every pollutant measured is a target, as a live model needs."
    )
    standard: StandardId = Field(description="Of the target `aqi`.")
    stations: tuple[str, ...]
    horizon: int
    seed: int
    parameters: int = Field(description="Weights, or the nodes of a tree model.")
    data_from: datetime
    validation_from: datetime
    data_to: datetime

    @property
    def recipe(self) -> Recipe:
        """Members share their style and decomposition, so the first one's says how to prepare inputs."""
        return self.members[0].recipe


class Attention(Frozen):
    nodes: tuple[str, ...] = Field(description="Stations, or variables on a graph of variables.")
    weights: list[list[float]] = Field(
        description="Row i: node i's mean attention to each node; it sums to 1."
    )


class Explanation(Frozen):
    importance: dict[str, float] = Field(
        description="The share by which validation error grows when a variable is shuffled."
    )
    attention: Attention | None


class Assessment(Frozen):
    relative_error: dict[str, float | None] = Field(
        description="Validation MAE over that of persistence, by band of leads."
    )
    informed_error: dict[str, float | None] | None = Field(
        None,
        description="The same with outside values. Weather forecasts are simulated where none are archived.",
    )
    explanation: Explanation


class _Header(Frozen):
    description: Description
    assessment: Assessment


@dataclass(frozen=True)
class Model:
    description: Description
    assessment: Assessment
    # The scales (`rooted`, `centre`, `width`, `outside_scale`), the intervals (`offsets`, `paths`,
    # `informed_offsets`), `adjacency`, what each station `measured`, and `weights.N.*` for each member.
    arrays: Arrays

    def to_bytes(self) -> bytes:
        return pack(_Header(description=self.description, assessment=self.assessment), self.arrays)

    @classmethod
    def from_bytes(cls, data: bytes) -> Model:
        try:
            header, arrays = unpack(data, _Header)
        except SafetensorError, KeyError, ValidationError:
            raise InputError("that is not a model of this version of hazecast") from None
        return cls(header.description, header.assessment, arrays)


def in_pollutant_order(variables: Sequence[str], quantiles: NDArray[np.float32]) -> NDArray[np.float32]:
    """From (..., variable, quantile) to (..., pollutant, quantile), with NaN for those not forecast."""
    padded = np.concatenate([quantiles, np.full_like(quantiles[..., :1, :], np.nan)], axis=-2)
    return padded[..., [variables.index(name) if name in variables else -1 for name in POLLUTANTS], :]
