"""Variational mode decomposition (Dragomiretskiy and Zosso, 2014).

Mirroring a signal at both ends and taking its Fourier transform equals a DCT-II, so the whole iteration
runs on N real coefficients instead of 2N complex ones.
"""

from typing import NamedTuple

import numpy as np
from scipy.fft import dct, idct

from shared.decomposition.kernel import Floats, Ints, summing_kernel
from shared.decomposition.spec import DecompositionSpec

MAX_SWEEPS = 499


class VmdResult(NamedTuple):
    modes: Floats  # (series, mode, sample), slowest first
    centres: Floats  # (series, mode), cycles per sample
    sweeps: Ints  # (series,)


def vmd(series: Floats, spec: DecompositionSpec, max_sweeps: int = MAX_SWEEPS) -> VmdResult:
    count, length = series.shape
    spectra = np.zeros((count, spec.modes, length))
    centres = np.tile(np.arange(spec.modes) / (2 * spec.modes), (count, 1))
    sweeps = _solve(dct(series, 2), spectra, centres, spec.alpha, spec.tau, spec.tolerance, max_sweeps)
    # Centre frequencies can cross on the way.
    order = np.arange(count)[:, None], np.argsort(centres, axis=1, kind="stable")
    return VmdResult(idct(spectra[order], 2, overwrite_x=True), centres[order], sweeps)


@summing_kernel
def _solve(
    signals: Floats,
    spectra: Floats,
    centres: Floats,
    alpha: float,
    tau: float,
    tolerance: float,
    max_sweeps: int,
) -> Ints:
    """Fill `spectra` and `centres` in place; return the sweeps that each signal took."""
    count, modes, length = spectra.shape
    frequency = np.arange(length) / (2.0 * length)
    sweeps = np.zeros(count, np.int64)
    for row in range(count):
        # The signal less all modes, plus half the multiplier: kept current, so a sweep is linear in K.
        unexplained = signals[row].copy()
        half_multiplier = np.zeros(length)
        for _ in range(max_sweeps):
            change = 0.0
            for k in range(modes):
                centre = centres[row, k]
                power = moment = 0.0
                for m in range(length):
                    previous = spectra[row, k, m]
                    available = unexplained[m] + previous
                    distance = frequency[m] - centre
                    updated = available / (1.0 + alpha * distance * distance)
                    spectra[row, k, m] = updated
                    unexplained[m] = available - updated
                    change += (updated - previous) ** 2
                    power += updated * updated
                    moment += frequency[m] * updated * updated
                if power > 0.0:
                    centres[row, k] = moment / power
            if tau > 0.0:
                for m in range(length):
                    step = 0.5 * tau * (unexplained[m] - half_multiplier[m])
                    half_multiplier[m] += step
                    unexplained[m] += step
            sweeps[row] += 1
            if change / (2.0 * length) <= tolerance:
                break
    return sweeps
