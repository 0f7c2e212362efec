"""The `reference` engine: vmdpy and PyEMD, with their output put in the native engine's shape."""

import numpy as np
from PyEMD import CEEMDAN, EEMD, EMD
from vmdpy import VMD

from shared.decomposition.kernel import Floats
from shared.decomposition.spec import DecompositionSpec


def reference_modes(signal: Floats, spec: DecompositionSpec) -> Floats:
    modes = np.zeros((spec.modes, len(signal)))
    if np.ptp(signal) == 0:
        # Both libraries divide by zero here.
        modes[0] = signal if spec.method == "vmd" else 0
        return modes
    found = {"vmd": _vmd, "emd": _emd, "eemd": _eemd, "ceemdan": _ceemdan}[spec.method](signal, spec)
    for k, mode in enumerate(found):
        modes[k] = mode
    return modes


def _vmd(signal: Floats, spec: DecompositionSpec) -> list[Floats]:
    # vmdpy drops the newest sample of an odd length, so the oldest is repeated instead.
    padding = len(signal) % 2
    padded = np.pad(signal, (padding, 0), mode="edge")
    modes, _, centres = VMD(padded, spec.alpha, spec.tau, spec.modes, 0, 1, spec.tolerance)
    return list(modes[np.argsort(centres[-1]), padding:])


def _emd(signal: Floats, spec: DecompositionSpec) -> list[Floats]:
    sifter = EMD()
    sifter.emd(signal, max_imf=spec.modes)
    return list(sifter.get_imfs_and_residue()[0])


def _eemd(signal: Floats, spec: DecompositionSpec) -> list[Floats]:
    ensemble = EEMD(trials=spec.trials, parallel=False, separate_trends=True)
    ensemble.noise_seed(spec.seed)
    ensemble.eemd(signal, max_imf=spec.modes)
    # PyEMD's own mean divides each IMF by the trials that have it, so its rows do not sum to the input.
    *imfs, _trends = ensemble.all_imfs.values()
    return [np.sum(trials, axis=0) / spec.trials for trials in imfs]


def _ceemdan(signal: Floats, spec: DecompositionSpec) -> list[Floats]:
    if not _emd(signal, spec):
        return []  # PyEMD would report a bare trend as the fastest mode
    ensemble = CEEMDAN(trials=spec.trials, parallel=False)
    ensemble.noise_seed(spec.seed)
    return list(ensemble.ceemdan(signal, max_imf=spec.modes)[:-1])
