"""The standards by id, and which edition is in force when."""

from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
from numpy.typing import NDArray

from shared.aqi import canada, china, europe, india, united_states, vietnam
from shared.aqi.ids import StandardId
from shared.aqi.standard import Index, Standard
from shared.readings.cube import Cube
from shared.readings.trailing import Floats
from shared.readings.variables import POLLUTANTS

STANDARDS: dict[StandardId, Standard] = {
    "us-epa-2024": united_states.US_EPA_2024,
    "cn-hj633": replace(china.HJ633_2026, name="China HJ 633, in the edition of each date"),
    "cn-hj633-2012": china.HJ633_2012,
    "cn-hj633-2026": china.HJ633_2026,
    "eea-2024": europe.EEA_2024,
    "eea-legacy": europe.EEA_LEGACY,
    "uk-daqi": europe.UK_DAQI,
    "in-naqi": india.NAQI,
    "vn-aqi-2019": vietnam.VN_AQI_2019,
    "ca-aqhi": canada.AQHI,
    "ca-aqhi-plus": canada.AQHI_PLUS,
}
# The earlier edition, the moment of the change (midnight in Beijing), and the later edition.
_EDITIONS: dict[StandardId, tuple[StandardId, datetime, StandardId]] = {
    "cn-hj633": ("cn-hj633-2012", datetime(2026, 2, 28, 16, tzinfo=UTC), "cn-hj633-2026"),
}


def edition_at(standard: StandardId, time: datetime) -> StandardId:
    earlier, change, later = _EDITIONS.get(standard, (standard, time, standard))
    return earlier if time < change else later


def hourly_index(standard: StandardId, concentrations: Floats, times: NDArray[np.datetime64]) -> Index:
    """As `Standard.hourly`, with each hour by the edition of its time."""
    if standard not in _EDITIONS:
        return STANDARDS[standard].hourly(concentrations)
    earlier, change, later = _EDITIONS[standard]
    index, before = (
        STANDARDS[later].hourly(concentrations),
        times < np.datetime64(change.replace(tzinfo=None)),
    )
    for whole, part in zip(index, STANDARDS[earlier].hourly(concentrations[:, before]), strict=True):
        whole[:, before] = part
    return index


def with_aqi(cube: Cube, standard: StandardId) -> Cube:
    """Add `aqi` as a variable, in the hours that have a reading of some pollutant."""
    index = hourly_index(standard, cube.select(POLLUTANTS).values, cube.times).value
    return cube.with_series("aqi", np.where(cube.reported(), index, np.nan))
