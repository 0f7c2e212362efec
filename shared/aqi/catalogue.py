"""The standards by id."""

import numpy as np

from shared.aqi.china import HJ633_2012, HJ633_2026
from shared.aqi.ids import StandardId
from shared.aqi.standard import Standard
from shared.aqi.united_states import US_EPA_2024
from shared.readings.cube import Cube
from shared.readings.variables import POLLUTANTS

STANDARDS: dict[StandardId, Standard] = {
    "cn-hj633-2012": HJ633_2012,
    "cn-hj633-2026": HJ633_2026,
    "us-epa-2024": US_EPA_2024,
}


def with_aqi(cube: Cube, standard: StandardId) -> Cube:
    """Add `aqi` as a variable, in the hours that have a reading of some pollutant."""
    index = STANDARDS[standard].hourly(cube.select(POLLUTANTS).values).value
    return cube.with_series("aqi", np.where(cube.reported(), index, np.nan))
