"""A stored forecast's days, as the API words them."""

from typing import Any

import numpy as np

from shared.aqi.catalogue import STANDARDS
from shared.aqi.reply import verdict, whole
from shared.aqi.standard import Standard
from shared.errors import InputError
from shared.modelling.days import SampledDay, by_day
from shared.modelling.paths import sample_paths
from shared.readings.trailing import Floats
from shared.readings.variables import POLLUTANTS
from shared.storage.forecasts import Stored
from shared.storage.versions import path_scores


def days_of(
    stored: Stored, timezone: str, pm25_limit: float | None, o3_limit: float | None
) -> list[dict[str, Any]]:
    outlook, standard = stored.outlook, STANDARDS[stored.outlook.standard]
    if not len(outlook.recent):
        raise InputError("version: a daily outlook needs a model of all the network's pollutants")
    paths = sample_paths(outlook.by_pollutant(), path_scores(stored.version))
    return [
        {
            "date": day.date,
            "hours_observed": day.hours_observed,
            **_index(day, standard),
            "pm25_24h": _average(day.pm25, pm25_limit or standard.limit("pm25", "24h")),
            "o3_8h": _average(day.o3, o3_limit or standard.limit("o3", "8h")),
        }
        for day in by_day(paths, outlook.recent, stored.origin, timezone, standard)
    ]


def _index(day: SampledDay, standard: Standard) -> dict[str, Any]:
    # China's 2026 edition withholds the index on some paths only; no odds follow from the rest.
    low, value, high = np.quantile(day.aqi.value, [0.1, 0.5, 0.9], method="lower").tolist()
    leading = day.aqi.dominant.sum(axis=0)
    dominant = (np.arange(len(POLLUTANTS)) == leading.argmax()) & (value > standard.dominant_above)
    names = [category.name for category in standard.categories]
    return {
        "aqi": {
            "value": whole(value),
            "q10": whole(low),
            "q90": whole(high),
            **verdict(standard, value, dominant),
        },
        "advice": None if np.isnan(value) else standard.category(value).advice,
        "categories": None
        if np.isnan(value)
        else dict(zip(names, day.category_shares(standard).tolist(), strict=True)),
    }


def _average(samples: Floats, limit: float) -> dict[str, float] | None:
    if np.isnan(samples).any():
        return None
    levels = np.quantile(samples, [0.1, 0.5, 0.9]).round(1).tolist()
    return dict(zip(("q10", "q50", "q90"), levels, strict=True)) | {
        "limit": round(limit, 1),
        "probability": float((samples > limit).mean()),
    }
