"""From a median to quantiles. Bounds lie a calibrated number of spreads from it, on the learner's scale."""

import numpy as np
from numpy.typing import NDArray

from shared.modelling.model import QUANTILES
from shared.modelling.recipes import ByLead
from shared.readings.trailing import Floats, Singles

_SIDES = 2 * np.array(list(QUANTILES.values())) - 1
# Of a Laplace distribution whose mean error is 1.
UNCALIBRATED: Floats = -np.log(1 - np.abs(_SIDES)) * np.sign(_SIDES)
MIN_ERRORS = 30
# A model's advantage is a little smaller in later months than just after its training hours.
WIDENING = 1.03
# The most that costs no accuracy on validation.
LEAN = ByLead(first=0, last=0.08)


def offsets_from(errors: Singles, reference: Singles, reference_at_large: Singles) -> Floats:
    """(lead, target, quantile) from errors (example, lead, target) in spreads.

    A few weeks of validation may be unusually calm or wild. So they only say how the model's `errors`
    compare with those of a `reference` rule, whose errors over all of the history give the size. Bounds
    are symmetric, as one period's bias says little about the next.
    """
    lead = np.log(np.arange(1, errors.shape[1] + 1))
    nearness = np.exp(-(((lead[:, None] - lead) / 0.3) ** 2))
    own, rival = (np.tensordot(nearness, np.nan_to_num(_sizes(each)), 1) for each in (errors, reference))
    ratio = np.divide(own, rival, out=np.ones_like(own), where=rival > 1e-6)
    sizes = np.nan_to_num(_sizes(reference_at_large), nan=-1)
    sizes = np.where(sizes < 0, np.abs(UNCALIBRATED), sizes) * ratio * WIDENING
    signed: NDArray[np.float64] = sizes * np.sign(_SIDES)
    return np.sort(signed, axis=-1)


def leaning(offsets: Floats) -> Floats:
    """With the median raised a little towards the upper bounds, as a mean of models flattens episodes."""
    leaned, names = offsets.copy(), list(QUANTILES)
    leaned[..., names.index("q50")] = LEAN.by_lead(len(offsets)) * offsets[..., names.index("q90")]
    return leaned


def _sizes(errors: Singles) -> Floats:
    sizes = np.full((*errors.shape[1:], len(_SIDES)), np.nan)
    if (enough := (~np.isnan(errors)).sum(axis=0) >= MIN_ERRORS).any():
        sizes[enough] = np.nanquantile(np.abs(errors[:, enough]), np.abs(_SIDES), axis=0).T
    return sizes
