"""A trained model as data: a description and arrays. Holding one imports neither torch nor xgboost."""

from dataclasses import dataclass
from datetime import datetime

from pydantic import Field

from shared.aqi.ids import StandardId
from shared.modelling.budgets import Settings
from shared.modelling.recipes import Frozen, ModelName, Recipe
from shared.packing import Arrays, pack, unpack

QUANTILES = {"q05": 0.05, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q95": 0.95}


class Description(Frozen):
    name: ModelName
    recipe: Recipe
    settings: tuple[Settings, ...]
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
    explanation: Explanation


class _Header(Frozen):
    description: Description
    assessment: Assessment


@dataclass(frozen=True)
class Model:
    description: Description
    assessment: Assessment
    # The scaler (`rooted`, `centre`, `width`), the intervals (`offsets`, `naive_offsets`), `adjacency`,
    # what each station `measured`, and `weights.*` for the learner.
    arrays: Arrays

    def to_bytes(self) -> bytes:
        return pack(_Header(description=self.description, assessment=self.assessment), self.arrays)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Model":
        header, arrays = unpack(data, _Header)
        return cls(header.description, header.assessment, arrays)
