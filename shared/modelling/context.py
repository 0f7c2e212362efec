"""What surrounds an hour at a station: slow means, daily cycles and its neighbours. Nothing later is read.

Arrays are (station, hour, variable, ...), on the learner's scale.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shared.readings.geography import displacements_km
from shared.readings.trailing import (
    Floats,
    Singles,
    carried_forward,
    first_present,
    mean_present,
    same_hour_mean,
    shifted,
    trailing_mean,
)

FRESH_HOURS = 24  # how long a reading is carried forward
SLOW_HOURS = 14 * 24
LONG_DAYS = 28
# With fewer hours of its own, a station borrows the network's level and daily cycle.
SETTLED_HOURS = 72
REGION_KM = 100
GRADIENT_KM = (15, 100)

# Channels of `steps`, features of `summary` and kinds of `cycles`.
VALUE, OBSERVED, NEARBY, REGION = range(4)
SLOW, THREE_DAYS, FOUR_WEEKS, VOLATILITY = range(4)
USUAL, REGIONAL, LATELY = range(3)


class Context(NamedTuple):
    steps: Singles  # NEARBY and REGION are the other stations' departures from their slow means
    summary: Singles  # the means are taken from the slow one
    cycles: Singles  # of the targets: how far this hour of the day lies from its day's mean
    gradients: Singles  # of the targets' departures, eastward and northward at each of GRADIENT_KM
    blank: NDArray[np.bool_]  # (hour, variable): no station has measured it in the slow window


def context_of(scaled: Floats, targets: int, positions: Floats) -> Context:
    """A variable at a time, as the working arrays are several times the size of the result."""
    parts = [
        _context_of(scaled[..., place : place + 1].copy(), int(place < targets), positions)
        for place in range(scaled.shape[-1])
    ]
    *by_station, blank = zip(*parts, strict=True)
    return Context._make([*(np.concatenate(each, axis=2) for each in by_station), np.hstack(blank)])


def _context_of(scaled: Floats, targets: int, positions: Floats) -> Context:
    east, north = displacements_km(positions)
    distance, others = np.hypot(east, north) + 1e-6, 1 - np.eye(len(positions))
    region, observed = np.exp(-distance / REGION_KM), ~np.isnan(scaled)
    settled = ~np.isnan(trailing_mean(scaled, SLOW_HOURS, SETTLED_HOURS))

    recent, own_slow = carried_forward(scaled, FRESH_HOURS), trailing_mean(scaled, SLOW_HOURS)
    departure = np.where(settled, recent - own_slow, np.nan)
    regional = _among(region, departure)
    # A newcomer's first hours may all lie in one episode, which the region's departure tells.
    newcomer = trailing_mean(scaled - first_present(regional, 0.0), SETTLED_HOURS)
    slow = first_present(np.where(settled, own_slow, newcomer), own_slow, mean_present(own_slow, 0), 0.0)
    regional = first_present(regional, recent - slow, 0.0)
    filled = first_present(recent, slow + regional)
    just_now = np.where(settled, carried_forward(scaled, 2) - slow, np.nan)
    nearby = first_present(_among(others / (distance + 2) ** 2, just_now), filled - slow)

    means = (trailing_mean(scaled, hours, 24) - slow for hours in (72, 24 * LONG_DAYS))
    volatility = trailing_mean(np.abs(scaled - shifted(scaled, 1)), 72, 6)
    summary = [slow, *(first_present(mean, 0.0) for mean in means), first_present(volatility, 0.2)]

    within_day = (scaled - trailing_mean(scaled, 24, 12))[..., :targets]
    usual, lately = (
        np.where(settled[..., :targets], same_hour_mean(within_day, days), np.nan) for days in (LONG_DAYS, 5)
    )
    regional_cycle = first_present(_among(region, usual), 0.0)
    usual = first_present(usual, regional_cycle)
    cycles = [usual, regional_cycle - usual, first_present(lately - usual, 0.0)]

    local, gradients = (departure - regional)[..., :targets], []
    for reach in GRADIENT_KM:
        ring = others * distance / reach * np.exp(-distance / reach)
        for axis in (east, north):
            ahead, behind = (ring * np.maximum(side * axis / distance, 0) ** 2 for side in (1, -1))
            gradients.append(_among(ahead, local, doubt=0.05) - _among(behind, local, doubt=0.05))
    return Context(
        steps=_stacked(filled, observed * 1.0, nearby, regional),
        summary=_stacked(*summary),
        cycles=_stacked(*cycles),
        gradients=_stacked(*gradients),
        blank=np.isnan(own_slow).min(axis=0),
    )


def _stacked(*arrays: Floats) -> Singles:
    return np.stack(arrays, axis=-1, dtype=np.float32)


def _among(weights: Floats, values: Floats, doubt: float = 0.0) -> Floats:
    """Each station's weighted mean of the values present. `doubt` draws a mean of little weight to zero."""
    rows = values.reshape(len(values), -1)
    total, weight = weights @ np.nan_to_num(rows), weights @ ~np.isnan(rows) + doubt
    return (total / np.where(weight > 0, weight, np.nan)).reshape(values.shape)
