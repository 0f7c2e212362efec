"""One entry point for every method and engine."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shared.decomposition import ensembles, sifting
from shared.decomposition.kernel import CORES, Floats, in_parallel
from shared.decomposition.spec import MAX_MAGNITUDE, MIN_SAMPLES, DecompositionSpec
from shared.decomposition.vmd import vmd
from shared.errors import InputError

SAMPLES_PER_BATCH = 32_768


def decompose(values: ArrayLike, spec: DecompositionSpec, threads: int = CORES) -> Floats:
    """One series as (component, sample): its modes, then the residual that makes them sum to it."""
    series = np.array(values, dtype=np.float64, ndmin=2)
    _check(series)
    components: Floats = _splitter(spec, series.shape[1], threads)(series)[0]
    return components


def decompose_windows(
    windows: NDArray[np.floating], spec: DecompositionSpec, keep: int, threads: int = CORES
) -> NDArray[np.float32]:
    """Decompose each row on its own; return the newest `keep` samples, (window, component, sample)."""
    count, length = windows.shape
    split = _splitter(spec, length, threads=1)
    tails = np.empty((count, spec.components, keep), np.float32)
    size = max(1, SAMPLES_PER_BATCH // (length * spec.passes))

    def fill(first: int) -> None:
        batch = windows[first : first + size].astype(np.float64)
        _check(batch)
        tails[first : first + size] = split(batch)[:, :, -keep:]

    list(in_parallel(fill, range(0, count, size), threads))
    return tails


def _check(series: Floats) -> None:
    if series.shape[1] < MIN_SAMPLES:
        raise InputError(f"a decomposition needs at least {MIN_SAMPLES} samples; got {series.shape[1]}")
    usable = np.abs(series) <= MAX_MAGNITUDE
    if not usable.all():
        row, sample = np.argwhere(~usable)[0]
        raise InputError(
            f"sample {sample} is {series[row, sample]}: every sample must be a number "
            f"within ±{MAX_MAGNITUDE:g}, so fill or cut off any gaps first"
        )


def _splitter(spec: DecompositionSpec, length: int, threads: int) -> Callable[[Floats], Floats]:
    """A function from (series, sample) to (series, component, sample)."""
    batched = spec.method == "vmd" and spec.engine == "native"
    modes_of = None if batched else _series_splitter(spec, length, threads)

    def split(series: Floats) -> Floats:
        components = np.empty((len(series), spec.components, length))
        if modes_of is None:
            components[:, :-1] = vmd(series, spec).modes
        else:
            for row, signal in enumerate(series):
                components[row, :-1] = modes_of(signal)
        components[:, -1] = series - components[:, :-1].sum(axis=1)
        return components

    return split


def _series_splitter(spec: DecompositionSpec, length: int, threads: int) -> Callable[[Floats], Floats]:
    if spec.engine == "reference":
        from shared.decomposition.reference import reference_modes  # PyEMD is slow to import

        return partial(reference_modes, spec=spec)
    if spec.method == "emd":
        return partial(_emd, modes=spec.modes)
    noise = ensembles.draw_noise(spec.seed, spec.trials, length)
    if spec.method == "eemd":
        return partial(ensembles.eemd, noise=noise, modes=spec.modes, threads=threads)
    stages = ensembles.noise_modes(noise, spec.modes, threads)
    return partial(ensembles.ceemdan, stages=stages, threads=threads)


def _emd(signal: Floats, modes: int) -> Floats:
    imfs = np.zeros((modes, len(signal)))
    sifting.emd(signal, imfs)
    return imfs
