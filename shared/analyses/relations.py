"""How stations follow each other, and how other variables follow a pollutant."""

from collections.abc import Sequence
from math import isnan

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from shared.analyses.periods import Period
from shared.modelling.grey_relational import rank_cube
from shared.modelling.metrics import pairwise_pearson
from shared.readings.cube import Cube

MAX_STATIONS = 40
MIN_HOURS = 168


class Correlations(BaseModel):
    stations: list[str] = Field(description=f"Up to {MAX_STATIONS}, those with the most hours.")
    pearson: list[list[float | None]] = Field(
        description="Of hourly values; null with under a week in common."
    )


class PeriodGrades(BaseModel):
    label: str
    grades: dict[str, float]


def correlations(cube: Cube, variable: str) -> Correlations | None:
    counts = (~np.isnan(cube.series(variable))).sum(axis=1)
    rows = sorted(
        row for row in np.argsort(-counts, kind="stable")[:MAX_STATIONS] if counts[row] >= MIN_HOURS
    )
    if len(rows) < 2:
        return None
    found = pairwise_pearson(cube.series(variable)[rows], MIN_HOURS).round(3).tolist()
    pearson = [[None if isnan(each) else each for each in row] for row in found]
    return Correlations(stations=[cube.stations[row].id for row in rows], pearson=pearson)


def grades_over_time(
    cube: Cube, variable: str, dates: NDArray[np.datetime64], spans: Sequence[Period]
) -> list[PeriodGrades]:
    # A bearing of 359° is next to one of 1°, so its grade would mean nothing.
    cube, found = cube.select([name for name in cube.variables if name != "wind_direction"]), []
    for label, *edges in spans:
        ranking = rank_cube(
            cube.between(*np.searchsorted(dates, np.array(edges, dates.dtype)).tolist()), variable
        )
        if ranking.hours >= MIN_HOURS:
            found.append(
                PeriodGrades(
                    label=label, grades={each.variable: round(each.grade, 3) for each in ranking.ranking}
                )
            )
    return found
