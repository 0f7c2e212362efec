"""The two ways in which an experiment gets its modes."""

from dataclasses import dataclass
from hashlib import blake2b

import numpy as np

from shared.decomposition.engine import decompose_windows
from shared.decomposition.spec import DecompositionSpec
from shared.modelling.features import WINDOW, ModeRequest, decompose_here
from shared.readings.trailing import Singles

_remembered: dict[tuple[DecompositionSpec, int], dict[bytes, Singles]] = {}


def trailing(request: ModeRequest) -> Singles:
    """The causal decomposition. A noisy ensemble's windows are remembered, as many experiments share them."""
    if request.spec.passes == 1:
        return decompose_here(request)
    known = _remembered.setdefault((request.spec, request.keep), {})
    windows = request.windows()
    keys = [blake2b(window.tobytes(), digest_size=16).digest() for window in windows]
    if new := [place for place, key in enumerate(keys) if key not in known]:
        tails = decompose_windows(windows[new], request.spec, request.keep, threads=1)
        known.update(zip((keys[place] for place in new), tails, strict=True))
    return np.stack([known[key] for key in keys])


@dataclass(frozen=True)
class WholeSeries:
    """LEAKS THE FUTURE: a mode at an hour is computed from later hours too, the test's included."""

    components: Singles  # (series, component, hour), on the time axis of `Features`
    first_hour: int = 0  # of the cube that requests refer to

    @classmethod
    def of(cls, series: Singles, spec: DecompositionSpec) -> WholeSeries:
        hours = series[:, WINDOW:]
        components = decompose_windows(hours, spec, keep=hours.shape[1], threads=1)
        return cls(np.pad(components, ((0, 0), (0, 0), (WINDOW, 0)), "edge"))

    def __call__(self, request: ModeRequest) -> Singles:
        hours = request.ends[:, None] + self.first_hour + np.arange(1 - request.keep, 1)
        return self.components[request.rows[:, None], :, hours].transpose(0, 2, 1)
