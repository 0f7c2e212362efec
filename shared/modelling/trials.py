"""The unit of training work. A trial is plain JSON, so any worker can run it and a row can record it."""

from typing import Literal, NamedTuple

from pydantic import Field

from shared.modelling.budgets import Schedule, Settings
from shared.modelling.options import DecompositionFitness
from shared.modelling.recipes import ByLead, Frozen, ModelName, Recipe


class Trial(Frozen):
    stage: Literal["vmd", "form", "search", "inputs", "member", "final"]
    name: ModelName
    recipe: Recipe
    settings: tuple[Settings, ...] = Field(
        description="One for all of the model's networks, or one for each."
    )
    schedule: Schedule
    component: int | None = Field(None, description="Only this component's network is fitted and scored.")
    probe: DecompositionFitness | None = Field(None, description="Only the decomposition is scored.")
    cutoffs: tuple[float, ...] = Field((), description="It stops at an epoch whose loss is above its cutoff.")
    seed: int = Field(0, description="Added to the run's.")
    weight: ByLead = Field(ByLead(), description="Of a member, in the blend.")
    blends: tuple[int, ...] = Field((), description="The numbers of the member trials that it joins.")


class Outcome(Frozen):
    score: float | None = Field(description="On validation; lower is better. Null for a failed trial.")
    curve: tuple[float, ...] = Field((), description="The best validation loss after each epoch.")
    stopped_early: bool = False
    importance: dict[str, float] = Field({}, description="Of each outside source, in a trial of the inputs.")
    seconds: float = 0
    error: str | None = None

    @property
    def fitness(self) -> float:
        return float("inf") if self.score is None else self.score


class Wave(NamedTuple):
    """Trials that can run side by side, and the part of the run's progress that they span."""

    trials: list[Trial]
    starts_at: float
    ends_at: float

    def progress(self, finished: float) -> float:
        return self.starts_at + (self.ends_at - self.starts_at) * finished / len(self.trials)
