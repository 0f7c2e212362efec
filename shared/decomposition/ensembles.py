"""EEMD (Wu and Huang, 2009) and CEEMDAN (Colominas and others, 2014): EMD averaged over noisy copies.

Both take their noise as a (trial, sample) matrix of standard normal draws.
"""

import numpy as np

from shared.decomposition.kernel import Floats, in_parallel
from shared.decomposition.sifting import add_noisy_imfs, emd

EEMD_NOISE = 0.05  # of the signal's range
CEEMDAN_NOISE = 0.005  # of the remainder's standard deviation
# Trials are summed in groups that depend on the length alone, so the core count cannot change a result.
SAMPLES_PER_GROUP = 16_384


def draw_noise(seed: int, trials: int, length: int) -> Floats:
    """The draws that PyEMD makes from the same seed."""
    return np.random.RandomState(seed).standard_normal((trials, length))


def eemd(signal: Floats, noise: Floats, modes: int, threads: int) -> Floats:
    """Mean IMFs, fastest first. A trial that lacks an IMF counts as zeros."""
    return _mean_imfs(signal, noise, EEMD_NOISE * float(np.ptp(signal)), modes, threads)


def noise_modes(noise: Floats, modes: int, threads: int) -> Floats:
    """CEEMDAN's noise for each stage, (stage, trial, sample). It serves every signal of that length."""
    stages = np.zeros((modes, *noise.shape))

    def split(trial: int) -> None:
        rows = np.zeros((modes + 1, noise.shape[1]))
        found = emd(noise[trial], rows)
        if found < modes:
            rows[found] = noise[trial] - rows.sum(axis=0)
        stages[:, trial] = rows[:modes] / rows[0].std()

    list(in_parallel(split, range(len(noise)), threads))
    return stages


def ceemdan(signal: Floats, stages: Floats, threads: int) -> Floats:
    modes = np.zeros((len(stages), len(signal)))
    if np.ptp(signal) == 0 or (scale := signal.std()) == 0:
        return modes
    remainder = signal / scale
    for k, noise in enumerate(stages):
        if _is_exhausted(remainder, first=k == 0):
            break
        level = CEEMDAN_NOISE * (float(remainder.std()) if k else 1.0)
        modes[k] = _mean_imfs(remainder, noise, level, 1, threads)[0]
        if k:
            # The next remainder is the noisy copies' local mean, so their mean noise stays in it.
            modes[k] -= level * noise.mean(axis=0)
        remainder = remainder - modes[k]
    return modes * float(scale)


def _is_exhausted(remainder: Floats, *, first: bool) -> bool:
    imf = np.zeros((1, len(remainder)))
    if emd(remainder, imf) == 0:
        return True
    if first:
        return False
    is_one_imf = np.abs(remainder - imf[0]).max() <= 1e-8
    return bool(is_one_imf or np.ptp(remainder) < 0.01 or np.abs(remainder).sum() < 0.05)


def _mean_imfs(signal: Floats, noise: Floats, level: float, modes: int, threads: int) -> Floats:
    group = max(1, SAMPLES_PER_GROUP // len(signal))

    def total_from(first: int) -> Floats:
        totals = np.zeros((modes, len(signal)))
        add_noisy_imfs(signal, noise[first : first + group], level, totals)
        return totals

    totals = in_parallel(total_from, range(0, len(noise), group), threads)
    return sum(totals, np.zeros((modes, len(signal)))) / len(noise)
