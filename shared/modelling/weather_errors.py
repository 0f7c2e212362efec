"""The errors of a weather forecast, imitated. A model that learns from perfect weather trusts it too much."""

from collections.abc import Sequence

import numpy as np

from shared.readings.trailing import Floats
from shared.readings.variables import QUANTITIES

# The standard deviation three days ahead, in canonical units; for precipitation, in log(1 + mm).
WEATHER_ERRORS = {
    "temperature": 2.6,
    "humidity": 17.0,
    "pressure": 2.4,
    "precipitation": 0.12,
    "wind_speed": 1.3,
    "wind_east": 1.3,
    "wind_north": 1.3,
}
HOURLY_CORRELATION = 0.9


def with_errors(actual: Floats, names: Sequence[str], random: np.random.Generator) -> Floats:
    """From (..., lead, name). Errors double over three days. What is not weather becomes NaN."""
    lead = np.arange(actual.shape[-2])
    correlated = np.linalg.cholesky(HOURLY_CORRELATION ** np.abs(lead[:, None] - lead))
    growing = ((0.5 + (lead[:, None] + 1) / 144) * correlated).astype(np.float32)
    errors = growing @ random.standard_normal(actual.shape, np.float32)
    errors *= np.array([WEATHER_ERRORS.get(name, np.nan) for name in names], np.float32)
    rain = np.array([name == "precipitation" for name in names])
    errors[..., rain] = (1 + actual[..., rain]) * np.expm1(errors[..., rain])
    bounds = np.array([QUANTITIES[name][1:] if name in QUANTITIES else (-np.inf, np.inf) for name in names])
    return np.asarray((actual + errors).clip(*bounds.T))
