"""Wind and pollution roses."""

import numpy as np
from pydantic import BaseModel, Field

from shared.readings.cube import Cube
from shared.readings.trailing import Floats

SECTORS = 16
CALM = 0.5
SPEEDS = (CALM, 2, 4, 6, 10)
MIN_HOURS = 72


class Rose(BaseModel):
    classes: list[float] = Field(description="Where each class begins, in m/s or in µg/m³.")
    shares: list[list[float]] = Field(
        description="Of all hours, by class and by 16 sectors clockwise from north."
    )
    calm: float = Field(description="The share of hours below 0.5 m/s, which have no direction.")
    hours: int


def wind_rose(cube: Cube) -> Rose | None:
    return _rose(cube, cube.series("wind_speed"), np.array(SPEEDS))


def pollution_rose(cube: Cube, variable: str) -> Rose | None:
    values = cube.series(variable)
    edges = [float(f"{edge:.2g}") for edge in np.nanquantile(values, [0.25, 0.5, 0.75, 0.9])]
    return _rose(cube, values, np.unique([0, *edges]))


def _rose(cube: Cube, values: Floats, classes: Floats) -> Rose | None:
    speed, direction = cube.series("wind_speed"), cube.series("wind_direction")
    calm = (speed < CALM) & ~np.isnan(values)
    blowing = (speed >= CALM) & ~np.isnan(values + direction)
    if blowing.sum() < MIN_HOURS:
        return None
    counts, hours = np.zeros((len(classes), SECTORS)), int(calm.sum() + blowing.sum())
    sector = np.floor(direction[blowing] * SECTORS / 360 + 0.5).astype(int) % SECTORS
    np.add.at(counts, (np.searchsorted(classes[1:], values[blowing], "right"), sector), 1)
    return Rose(
        classes=classes.tolist(),
        shares=(counts / hours).round(5).tolist(),
        calm=round(calm.sum() / hours, 4),
        hours=hours,
    )
