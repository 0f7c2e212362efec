"""Starting a network from the weights of its counterpart in an earlier model."""

import torch

from shared.modelling.learners.network import Network
from shared.modelling.trials import Trial
from shared.modelling.workbench import Workbench
from shared.packing import under

WARM_SHORTENING = 3  # a warm network trains for a third of the epochs


def inherit(network: Network, bench: Workbench, trial: Trial, place: int) -> bool:
    """Returns whether there was a counterpart: the same recipe, sizes and variables."""
    if bench.parent is None or trial.stage not in ("member", "final"):
        return False
    earlier, dataset = bench.parent.description, bench.dataset
    alike = [number for number, member in enumerate(earlier.members) if member.recipe == trial.recipe]
    # A parent that trained on this run's validation hours would make its scores meaningless.
    trained_earlier = earlier.validation_from <= dataset.cube.time_at(dataset.validation_from)
    if (
        len(alike) <= trial.seed
        or not trained_earlier
        or (*earlier.targets, *earlier.inputs) != dataset.cube.variables
    ):
        return False
    stored = under(f"weights.{alike[trial.seed]}.{place}.", bench.parent.arrays)
    if "identity.weight" in stored:
        rows = {station: row for row, station in enumerate(earlier.stations, 1)}
        stored["identity.weight"] = stored["identity.weight"][
            [0, *(rows.get(each, 0) for each in bench.station_ids)]
        ]
    own = network.state_dict()
    if {name: array.shape for name, array in stored.items()} != {
        name: each.shape for name, each in own.items()
    }:
        return False
    network.load_state_dict({name: torch.tensor(array) for name, array in stored.items()})
    return True
