"""The model that needs no training, for a new network and for a pollutant that is new to one."""

from datetime import UTC, datetime
from functools import cache

import numpy as np

from shared.aqi.ids import DEFAULT_STANDARD
from shared.modelling.intervals import UNCALIBRATED
from shared.modelling.model import Assessment, Description, Explanation, Member, Model
from shared.modelling.paths import dependence
from shared.modelling.recipes import HORIZON, Recipe
from shared.readings.variables import POLLUTANTS


@cache
def baseline_model(pollutants: tuple[str, ...] = POLLUTANTS, horizon: int = HORIZON) -> Model:
    never, count = datetime.fromtimestamp(0, UTC), len(pollutants)
    description = Description(
        name="baseline",
        members=(Member(recipe=Recipe(learner="baseline"), settings=()),),
        targets=pollutants,
        inputs=(),
        covers_network=True,
        standard=DEFAULT_STANDARD,
        stations=(),
        horizon=horizon,
        seed=0,
        parameters=0,
        data_from=never,
        validation_from=never,
        data_to=never,
    )
    arrays = {
        "rooted": np.ones(count, bool),
        "centre": np.zeros(count),
        "width": np.ones(count),
        "adjacency": np.zeros((0, 0)),
        "measured": np.zeros((0, count), bool),
        "offsets": UNCALIBRATED,
        "paths": dependence({}, horizon),
    }
    return Model(
        description,
        Assessment(relative_error={}, explanation=Explanation(importance={}, attention=None)),
        arrays,
    )
