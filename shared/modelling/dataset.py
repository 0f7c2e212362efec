"""What a run trains on: the hours, the split, the targets and the selected inputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from shared.aqi.catalogue import with_aqi
from shared.aqi.ids import StandardId
from shared.errors import InputError
from shared.modelling.grey_relational import rank_cube
from shared.modelling.recipes import Frozen
from shared.packing import pack, unpack
from shared.readings.cube import Cube

MIN_HISTORY_HOURS = 21 * 24
MIN_TARGET_HOURS = 7 * 24
MAX_HISTORY = timedelta(days=5 * 365)
VALIDATION_SHARE = 0.15


class _Header(Frozen):
    targets: tuple[str, ...]
    validation_from: int
    standard: StandardId
    covers_network: bool


@dataclass(frozen=True)
class Dataset:
    """The cube's variables are the targets, then the other inputs. It holds no hour of any test period."""

    cube: Cube
    targets: tuple[str, ...]
    validation_from: int  # an hour of the cube
    standard: StandardId  # of the target `aqi`
    covers_network: bool  # whether every pollutant with enough history is a target

    def to_bytes(self) -> bytes:
        header = _Header.model_validate(self, from_attributes=True)
        return pack(header, {"cube": np.frombuffer(self.cube.to_bytes(), np.uint8)})

    @classmethod
    def from_bytes(cls, data: bytes) -> "Dataset":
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
    inputs: Sequence[str] | None = None,
    validation_share: float = VALIDATION_SHARE,
) -> Dataset:
    """Split in time order, then choose targets and inputs from the training part alone."""
    cube = cube.between(cube.hours - MAX_HISTORY // timedelta(hours=1), cube.hours)
    reported = cube.reported()
    hours = np.flatnonzero(reported.any(axis=0))
    require_history(len(hours))
    cube = cube.between(hours[0], hours[-1] + 1).at_stations(np.flatnonzero(reported.any(axis=1)).tolist())
    if "aqi" in (targets or ()):
        cube = with_aqi(cube, standard)
    validation_from = int(hours[round(len(hours) * (1 - validation_share))] - hours[0])
    training = cube.between(0, validation_from)

    def trainable(name: str) -> bool:
        return int((~np.isnan(training.series(name))).any(axis=0).sum()) >= MIN_TARGET_HOURS

    if short := [name for name in (*(targets or ()), *(inputs or ())) if not trainable(name)]:
        raise InputError(
            f"too little history of {short[0]}: it needs {MIN_TARGET_HOURS} hours before validation"
        )
    chosen = tuple(dict.fromkeys(targets or filter(trainable, cube.pollutants)))
    if not chosen:
        raise InputError(
            f"too little history to train: no pollutant has {MIN_TARGET_HOURS} hours before validation"
        )
    if inputs is None:
        selected = {
            row.variable for name in chosen for row in rank_cube(training, name).ranking if row.selected
        }
        inputs = [name for name in cube.variables if name in selected]
    covers_network = set(filter(trainable, cube.pollutants)) <= set(chosen)
    cube = cube.select(list(dict.fromkeys((*chosen, *inputs))))
    return Dataset(cube, chosen, validation_from, standard, covers_network)
