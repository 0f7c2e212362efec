"""Grey relational analysis (Deng, 1982), with Pearson's r beside it."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from shared.errors import InputError
from shared.readings.cube import Cube
from shared.readings.trailing import Floats

Normalisation = Literal["min-max", "mean", "first"]

RESOLUTION = 0.5
THRESHOLD = 0.7
MIN_ROWS = 3
MIN_SHARE_OF_ROWS = 0.25


class Grade(BaseModel):
    variable: str
    grade: float = Field(description="From 1/3 to 1.")
    pearson: float | None = Field(description="Null where a series is constant.")
    selected: bool = Field(description="Whether the grade is above the threshold.")


class Ranking(BaseModel):
    ranking: list[Grade]
    hours: int = Field(description="The rows in which the target and every ranked variable are present.")
    unranked: list[str] = Field(description="Variables that share too few of the target's hours.")


def rank(
    reference: Floats,
    candidates: Mapping[str, Floats],
    normalisation: Normalisation = "min-max",
    threshold: float = THRESHOLD,
) -> Ranking:
    rows = ~np.isnan(reference)
    needed = max(MIN_ROWS, MIN_SHARE_OF_ROWS * rows.sum())
    # Grades are comparable only over the same rows, and one sparse variable must not take them all away.
    ranked = []
    for name in sorted(candidates, key=lambda name: int(np.isnan(candidates[name]).sum())):
        if (shared := rows & ~np.isnan(candidates[name])).sum() >= needed:
            rows = shared
            ranked.append(name)
    unranked = [name for name in candidates if name not in ranked]
    if not ranked:
        return Ranking(ranking=[], hours=0, unranked=unranked)
    target = _normalised(reference[rows], "the target", normalisation)
    gaps = np.abs([_normalised(candidates[name][rows], name, normalisation) - target for name in ranked])
    damping = RESOLUTION * gaps.max()
    grades = (
        ((gaps.min() + damping) / (gaps + damping)).mean(axis=1) if damping > 1e-12 else np.ones(len(ranked))
    )
    ranking = [
        Grade(
            variable=name,
            grade=grade,
            pearson=_pearson(reference[rows], candidates[name][rows]),
            selected=bool(grade > threshold),
        )
        for name, grade in zip(ranked, grades, strict=True)
    ]
    return Ranking(
        ranking=sorted(ranking, key=lambda row: -row.grade), hours=int(rows.sum()), unranked=unranked
    )


def rank_cube(
    cube: Cube, target: str, normalisation: Normalisation = "min-max", threshold: float = THRESHOLD
) -> Ranking:
    """Rank every other measured variable, with the stations' hours pooled."""
    candidates = {name: cube.series(name).ravel() for name in cube.variables if name not in (target, "aqi")}
    return rank(cube.series(target).ravel(), candidates, normalisation, threshold)


def _normalised(series: Floats, name: str, normalisation: Normalisation) -> Floats:
    if normalisation == "min-max":
        return (series - float(series.min())) / (float(np.ptp(series)) or 1.0)
    divisor = float(series.mean() if normalisation == "mean" else series[0])
    if divisor == 0:
        raise InputError(f"{name} cannot be divided by its {normalisation} value, which is 0; use min-max")
    return series / divisor


def _pearson(a: Floats, b: Floats) -> float | None:
    return float(np.corrcoef(a, b)[0, 1]) if np.ptp(a) and np.ptp(b) else None
