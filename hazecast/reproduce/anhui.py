"""The experiments of the Anhui paper: five graph models on a whole network, split 8:1:1."""

from dataclasses import replace

import numpy as np

from hazecast.reproduce.experiment import Experiment, Split
from shared.errors import InputError
from shared.modelling.budgets import BUDGETS, Budget, BudgetName, Schedule
from shared.modelling.dataset import MIN_TARGET_HOURS, require_history
from shared.modelling.recipes import RECIPES, Graph, ModelName, Style
from shared.readings.cube import Cube
from shared.readings.variables import POLLUTANTS

TARGETS = ("pm25", "no2", "so2")
STYLE = Style(scaling="standard", loss="squared", features="calendar")

HEADLINE = "EEMD+GRU+GCN_ATT"
MODELS: dict[str, ModelName] = {
    "persistence": "persistence",
    "GCN": "gcn",
    "GCN_ATT": "gcn-att",
    "EMD+GCN": "emd-gcn",
    "EEMD+GRU+GCN": "eemd-gru-gcn",
    HEADLINE: "eemd-gru-gcn-att",
}
GRAPHS: tuple[Graph, ...] = ("distance", "correlation", "variables", "identity")

_FULL = Schedule(epochs=100, examples_per_epoch=100_000, batch=256, patience=10)
PAPER_BUDGETS: dict[BudgetName, Budget] = {
    "paper": BUDGETS["paper"].but(
        examples=600_000, validation_examples=60_000, trial=_FULL.but(epochs=4), final=_FULL
    ),
    "default": BUDGETS["default"].but(
        examples=50_000,
        validation_examples=8_000,
        final=_FULL.but(epochs=14, examples_per_epoch=25_000, batch=150),
    ),
    "quick": BUDGETS["quick"].but(examples=400, validation_examples=100, final=_FULL.but(epochs=4, batch=64)),
}


def graph_label(graph: Graph) -> str:
    return f"GCN on the {graph} graph"


def joint_split(cube: Cube) -> Split:
    """The paper's pollutants that the network measures, with its weather as further inputs."""
    hours = np.flatnonzero(cube.reported().any(axis=0))
    require_history(len(hours))
    cube = cube.between(hours[0], hours[-1] + 1)
    validation_from, test_from = round(0.8 * cube.hours), round(0.9 * cube.hours)

    def hours_by_period(name: str) -> list[int]:
        present = (~np.isnan(cube.series(name))).any(axis=0)
        return [int(period.sum()) for period in np.split(present, [validation_from, test_from])]

    usable = [name for name in cube.variables if hours_by_period(name)[0] >= MIN_TARGET_HOURS]
    targets = tuple(name for name in TARGETS if name in usable and min(hours_by_period(name)) >= 24)
    if not targets:
        raise InputError(
            f"none of {', '.join(TARGETS)} has readings in each of the training, validation and test periods"
        )
    weather = [name for name in usable if name not in POLLUTANTS]
    return Split("joint", cube.select([*targets, *weather]), targets, validation_from, test_from)


def experiments(joint: Split, budget_name: BudgetName, graph: Graph) -> list[Experiment]:
    weather = joint.cube.variables[len(joint.targets) :]
    singles = [
        replace(joint, name="single", cube=joint.cube.select([name, *weather]), targets=(name,))
        for name in joint.targets
    ]
    planned = []
    for label, name in MODELS.items():
        recipe = RECIPES[name].but(style=STYLE, graph=graph)
        search = budget_name == "paper" and name != "persistence"
        experiment = Experiment(label, joint, name, recipe, PAPER_BUDGETS[budget_name], search=search)
        planned += [*experiment.ways(), *(replace(experiment, split=single) for single in singles)]
        if name == "gcn":
            kinds = GRAPHS[GRAPHS.index(graph) :]
            planned += [
                replace(experiment, label=graph_label(kind), recipe=recipe.but(graph=kind)) for kind in kinds
            ]
    return planned
