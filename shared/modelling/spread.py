"""How hard each series has lately been to forecast, which sets the width of its intervals.

It is the recent error of a simple rule. That error is known at every hour, follows the seasons, and needs
no record of past forecasts, so a backtest, the service and an exported model all get the same widths.
"""

import numpy as np
from numpy.typing import NDArray

from shared.modelling.context import FRESH_HOURS, SLOW_HOURS
from shared.readings.trailing import (
    Floats,
    carried_forward,
    first_present,
    same_hour_mean,
    shifted,
    trailing_mean,
)

# For each lead at which errors are measured: the shorter window in hours, and the error to expect without
# any, as a share of the level's square root.
KNOTS = {1: (24, 0.05), 4: (48, 0.11), 12: (120, 0.17), 48: (240, 0.21)}
EXPECTATION_HOURS = 6  # how many known errors that expectation is worth
MIN_SPREAD = 0.01


def spreads_of(scaled: Floats, zero: Floats) -> NDArray[np.float32]:
    """(station, hour, target, knot). `zero` is where a concentration of nothing lies on the scale."""
    recent, slow = carried_forward(scaled, FRESH_HOURS), trailing_mean(scaled, SLOW_HOURS)
    usual, height = first_present(same_hour_mean(scaled, 7), recent), first_present(np.abs(slow - zero), 4.0)
    spreads = []
    for lead, (window, expected) in KNOTS.items():
        base = first_present(shifted(usual, -(-lead // 24) * 24), shifted(usual, lead))
        errors = np.abs(scaled - base - np.exp(-lead / 16) * shifted(recent - usual, lead))
        known, errors = ~np.isnan(errors), np.nan_to_num(errors)
        spread = expected * height
        for hours, weight in ((SLOW_HOURS, EXPECTATION_HOURS), (window, window)):
            share = weight / hours
            spread = (trailing_mean(errors, hours) + share * spread) / (
                trailing_mean(known * 1.0, hours) + share
            )
        spreads.append(np.maximum(spread, MIN_SPREAD))
    return np.stack(spreads, axis=-1, dtype=np.float32)


def by_lead(spreads: NDArray[np.float32], horizon: int) -> NDArray[np.float32]:
    """From (..., target, knot) to (..., lead, target)."""
    leads, knots = np.log(np.arange(1, horizon + 1)), np.log(list(KNOTS))
    weights = np.stack([np.interp(leads, knots, row) for row in np.eye(len(KNOTS))], axis=1, dtype=np.float32)
    return weights @ spreads.swapaxes(-1, -2)
