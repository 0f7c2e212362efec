"""The standards by id."""

from typing import Literal

import numpy as np

from shared.aqi.china import HJ633_2012, HJ633_2026
from shared.aqi.standard import Standard
from shared.aqi.united_states import US_EPA_2024
from shared.readings.cube import Cube
from shared.readings.variables import POLLUTANTS

StandardId = Literal["cn-hj633-2012", "cn-hj633-2026", "us-epa-2024"]

STANDARDS: dict[StandardId, Standard] = {
    "cn-hj633-2012": HJ633_2012,
    "cn-hj633-2026": HJ633_2026,
    "us-epa-2024": US_EPA_2024,
}
# It gives an index from any one pollutant, so a new network's first sensor has one.
DEFAULT_STANDARD: StandardId = "us-epa-2024"


def with_aqi(cube: Cube, standard: StandardId) -> Cube:
    """Add `aqi` as a variable, in the hours that have a reading of some pollutant."""
    concentrations = cube.select(POLLUTANTS).values
    index = STANDARDS[standard].hourly(concentrations).value
    return cube.with_series("aqi", np.where(np.isnan(concentrations).all(axis=-1), np.nan, index))
