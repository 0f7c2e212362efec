"""What a user may ask of a training run, through the API or the command line."""

from typing import Literal, Self

from pydantic import Field, model_validator

from shared.decomposition.spec import Method
from shared.modelling.budgets import BUDGETS, Budget, BudgetName
from shared.modelling.recipes import RECIPES, Form, Frozen, Graph, ModelName, Recipe, rolling
from shared.readings.variables import Target, Variable
from shared.search.sparrow import Moves

DecompositionFitness = Literal["ridge", "entropy"]


class TrainingOptions(Frozen):
    model: ModelName = "auto"
    budget: BudgetName = "default"
    seed: int = Field(0, ge=0, lt=2**31)
    targets: tuple[Target, ...] | None = Field(
        None, min_length=1, description="Default: every pollutant measured."
    )
    inputs: tuple[Variable, ...] | None = Field(
        None,
        description="Variables read besides the targets. Default: all for auto, else by grey relational "
        "analysis.",
    )
    decomposition: Method | Literal["none"] | None = Field(None, description="Replaces the model's own.")
    form: Form | None = Field(
        None, description="Default: the model's own; for VMD-GRU, the better on validation."
    )
    graph: Graph | None = Field(None, description="Where a graph model's edges come from. Default: distance.")
    search: bool | None = Field(None, description="Tune by sparrow search. Default: only ssa-vmd-gru.")
    tune_vmd: DecompositionFitness | None = Field(
        None, description="First tune VMD's K and alpha for this fitness."
    )
    sparrows: int | None = Field(None, ge=3, le=100, description="Replaces the budget's.")
    iterations: int | None = Field(None, ge=1, le=100, description="Replaces the budget's.")
    moves: Moves = "unbiased"

    @property
    def joins_stations(self) -> bool:
        return self.model != "auto" and self.recipe_for(self.model).joins_stations

    @model_validator(mode="after")
    def _applies_to_the_model(self) -> Self:
        """An option that the model would ignore is refused."""
        if self.model == "auto":
            for name in ("decomposition", "form", "graph", "search", "tune_vmd"):
                if getattr(self, name) is not None:
                    raise ValueError(f"{name} needs a named model, not auto")
            return self
        recipe = self.recipe_for(self.model)
        if recipe.learner != "network" and (self.search or self.form == "per-mode"):
            raise ValueError(f"search and the per-mode form apply to networks, and {self.model} is not one")
        if recipe.learner == "persistence" and recipe.decomposition:
            raise ValueError("persistence takes no decomposition")
        if self.form and not recipe.decomposition:
            raise ValueError(f"form needs a decomposition, and {self.model} has none")
        if self.graph and not recipe.mixing:
            raise ValueError(f"graph applies to graph models, and {self.model} is not one")
        if self.tune_vmd and (not recipe.decomposition or recipe.decomposition.method != "vmd"):
            raise ValueError(f"tune_vmd needs VMD, which {self.model} does not use")
        return self

    @property
    def resolved_budget(self) -> Budget:
        budget = BUDGETS[self.budget]
        if self.model == "auto":
            return budget.but(examples=budget.blend.examples)
        return budget.but(
            sparrows=self.sparrows or budget.sparrows, iterations=self.iterations or budget.iterations
        )

    @property
    def wanted_inputs(self) -> tuple[Variable, ...] | Literal["all", "related"]:
        if self.inputs is not None:
            return self.inputs
        return "all" if self.model == "auto" else "related"

    def recipe_for(self, name: ModelName) -> Recipe:
        recipe = RECIPES[name]
        if self.decomposition:
            recipe = recipe.but(
                decomposition=None if self.decomposition == "none" else rolling(self.decomposition)
            )
        return recipe.but(form=self.form or recipe.form, graph=self.graph or recipe.graph)
