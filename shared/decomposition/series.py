"""Decomposing a whole series for a person to look at. It reads both ways, so no forecast may use it."""

from datetime import datetime
from typing import NamedTuple

import numpy as np
from scipy.fft import dct

from shared.decomposition.kernel import Floats
from shared.decomposition.spec import DecompositionSpec
from shared.errors import InputError, LimitError
from shared.readings.cube import Cube

MAX_SAMPLES = 100_000
MAX_WORK = 5_000_000  # samples times trials
MAX_REFERENCE_WORK = 250_000
# vmdpy keeps all of its 500 sweeps in memory: 16 kB for each sample of each mode.
MAX_VMDPY_VALUES = 50_000


class Bridged(NamedTuple):
    start: datetime
    values: Floats
    filled: list[int]  # the samples that were interpolated


def bridged_series(cube: Cube, variable: str, max_gap_hours: int) -> Bridged:
    """The first station's series from its first value to its last, with straight lines across gaps."""
    series = cube.series(variable)[0]
    known = np.flatnonzero(~np.isnan(series))
    if not len(known):
        raise InputError(f"station {cube.stations[0].id!r} has no {variable} in that period")
    gaps = np.diff(known) - 1
    if gaps.max(initial=0) > max_gap_hours:
        raise InputError(
            f"{variable} has a gap of {gaps.max()} hours "
            f"from {cube.time_at(known[gaps.argmax()] + 1).isoformat()}; "
            f"choose another period, or raise max_gap_hours from {max_gap_hours}"
        )
    hours = np.arange(known[0], known[-1] + 1)
    filled = np.flatnonzero(np.isnan(series[hours])).tolist()
    return Bridged(cube.time_at(known[0]), np.interp(hours, known, series[known]), filled)


def require_affordable(samples: int, spec: DecompositionSpec) -> None:
    limits = [("samples", samples, MAX_SAMPLES), ("samples times trials", samples * spec.passes, MAX_WORK)]
    if spec.engine == "reference" and spec.method == "vmd":
        limits.append(("samples times modes on the reference engine", samples * spec.modes, MAX_VMDPY_VALUES))
    elif spec.engine == "reference":
        limits.append(
            ("samples times trials on the reference engine", samples * spec.passes, MAX_REFERENCE_WORK)
        )
    for name, amount, limit in limits:
        if amount > limit:
            raise LimitError(f"{amount:,} {name} are more than the limit of {limit:,}")


def power_spectra(modes: Floats) -> tuple[Floats, Floats]:
    """Frequencies in cycles per sample, and each mode's power there."""
    return np.arange(modes.shape[1]) / (2 * modes.shape[1]), dct(modes, 2, norm="ortho") ** 2


def centre_periods(modes: Floats) -> list[float | None]:
    """Each mode's period in samples at its mean frequency; None for an empty or constant mode."""
    frequencies, power = power_spectra(modes)
    return [
        float(row.sum() / moment) if (moment := row @ frequencies) > 1e-15 * max(power.sum(), 1e-9) else None
        for row in power
    ]
