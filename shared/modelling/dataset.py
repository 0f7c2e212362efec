"""What a run trains on: the hours, the split, the targets and the selected inputs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Literal

import numpy as np
import polars as pl

from shared.aqi.catalogue import with_aqi
from shared.aqi.ids import StandardId
from shared.errors import InputError
from shared.modelling.grey_relational import rank_cube
from shared.modelling.outside import find_sources
from shared.modelling.recipes import Frozen, Source
from shared.modelling.regions import training_scope
from shared.packing import pack, unpack
from shared.readings.covariates import NO_COVARIATES
from shared.readings.cube import WIND_PARTS, Cube

MIN_HISTORY_HOURS = 21 * 24
MIN_TARGET_HOURS = 7 * 24
MAX_HISTORY = timedelta(days=5 * 365)
VALIDATION_SHARE = 0.1
MAX_VALIDATION_HOURS = 120 * 24


class Facts(Frozen):
    """What a plan needs to know of a dataset."""

    training_days: int
    sources: tuple[Source, ...] = ()


class _Header(Frozen):
    targets: tuple[str, ...]
    validation_from: int
    standard: StandardId
    covers_network: bool
    sources: tuple[Source, ...]


@dataclass(frozen=True)
class Dataset:
    """The cube's variables are the targets, then the other inputs. It holds no hour of any test period."""

    cube: Cube
    targets: tuple[str, ...]
    validation_from: int  # an hour of the cube
    standard: StandardId  # of the target `aqi`
    covers_network: bool  # whether every pollutant with enough history is a target
    sources: tuple[Source, ...] = ()

    @property
    def facts(self) -> Facts:
        hours = self.cube.reported()[:, : self.validation_from].any(axis=0).sum()
        return Facts(training_days=hours // 24, sources=self.sources)

    def to_bytes(self) -> bytes:
        header = _Header.model_validate(self, from_attributes=True)
        return pack(header, {"cube": np.frombuffer(self.cube.to_bytes(), np.uint8)})

    @classmethod
    def from_bytes(cls, data: bytes) -> Dataset:
        header, arrays = unpack(data, _Header)
        return cls(Cube.from_bytes(arrays["cube"].tobytes()), **dict(header))


def require_history(hours_with_readings: int) -> None:
    if hours_with_readings < MIN_HISTORY_HOURS:
        raise InputError(
            f"too little history to train: {hours_with_readings} hours have a pollutant reading, "
            f"and at least {MIN_HISTORY_HOURS} ({MIN_HISTORY_HOURS // 24} days) are needed"
        )


def build_dataset(
    cube: Cube,
    standard: StandardId,
    targets: Sequence[str] | None = None,
    inputs: tuple[str, ...] | Literal["all", "related"] = "related",
    later_weather: pl.DataFrame = NO_COVARIATES,
) -> Dataset:
    """Split in time order, then choose targets and inputs from the training part alone.

    `later_weather` may have been issued after the cube's end. It only tells which variables will be forecast.
    """
    cube = cube.between(cube.hours - MAX_HISTORY // timedelta(hours=1), cube.hours)
    reported = cube.reported()
    hours = np.flatnonzero(reported.any(axis=0))
    require_history(len(hours))
    cube = cube.between(hours[0], hours[-1] + 1).at_stations(np.flatnonzero(reported.any(axis=1)).tolist())
    sampled, longest = training_scope(cube.stations, cube.hours)
    if len(sampled) < len(cube.stations) or longest < cube.hours:
        part = cube.at_stations([cube.stations.index(station) for station in sampled])
        return build_dataset(
            part.between(cube.hours - longest, cube.hours), standard, targets, inputs, later_weather
        )
    if "aqi" in (targets or ()):
        cube = with_aqi(cube, standard)
    validation_from = int(hours[-min(round(len(hours) * VALIDATION_SHARE), MAX_VALIDATION_HOURS)] - hours[0])
    training = cube.between(0, validation_from)

    def trainable(name: str) -> bool:
        return int((~np.isnan(training.series(name))).any(axis=0).sum()) >= MIN_TARGET_HOURS

    if short := [
        name
        for name in (*(targets or ()), *(() if isinstance(inputs, str) else inputs))
        if not trainable(name)
    ]:
        raise InputError(
            f"too little history of {short[0]}: it needs {MIN_TARGET_HOURS} hours before validation"
        )
    chosen = tuple(dict.fromkeys(targets or filter(trainable, cube.pollutants)))
    if not chosen:
        raise InputError(
            f"too little history to train: no pollutant has {MIN_TARGET_HOURS} hours before validation"
        )
    if inputs == "all":
        inputs = tuple(filter(trainable, cube.variables))
    elif inputs == "related":
        selected = {
            row.variable for name in chosen for row in rank_cube(training, name).ranking if row.selected
        }
        inputs = tuple(name for name in cube.variables if name in selected)
    names = [part for name in inputs for part in (WIND_PARTS if name == "wind_direction" else [name])]
    covers_network = set(filter(trainable, cube.pollutants)) <= set(chosen)
    cube = cube.select(list(dict.fromkeys((*chosen, *filter(trainable, names)))))
    sources = find_sources(
        replace(cube, covariates=pl.concat([cube.covariates, later_weather])), validation_from
    )
    return Dataset(cube, chosen, validation_from, standard, covers_network, sources)
