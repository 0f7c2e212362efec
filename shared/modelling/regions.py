"""Large networks in parts, so that time and memory grow with the stations and not with their pairs."""

from collections.abc import Sequence
from math import ceil

import numpy as np
from numpy.typing import NDArray

from shared.errors import InputError
from shared.readings.geography import positions_of
from shared.readings.stations import Station

# A station draws on the others of its region. A network up to this size is one region.
REGION_STATIONS = 128
NEIGHBOURHOOD_STATIONS = 24
TRAINING_STATION_HOURS = 1_200_000
YEAR_HOURS = 365 * 24


def regions(stations: Sequence[Station], size: int = REGION_STATIONS) -> list[list[int]]:
    """Their places in `stations`. Each cut runs through the widest gap near the middle, to spare cities."""
    latitude, longitude = np.radians(positions_of(stations)).T
    points = np.stack(
        [np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)]
    )

    def split(rows: NDArray[np.int64]) -> list[list[int]]:
        if len(rows) <= size:
            return [sorted(rows.tolist())]
        along = points[np.ptp(points[:, rows], axis=1).argmax()]
        rows, third = rows[np.argsort(along[rows], kind="stable")], len(rows) // 3
        cut = third + int(np.diff(along[rows])[third : len(rows) - third].argmax()) + 1
        return split(rows[:cut]) + split(rows[cut:])

    return split(np.arange(len(stations)))


def spread_sample(stations: Sequence[Station], count: int = REGION_STATIONS) -> list[Station]:
    """At most `count`, as whole neighbourhoods from across the network."""
    if len(stations) <= count:
        return list(stations)
    groups = regions(stations, NEIGHBOURHOOD_STATIONS)
    wanted = ceil(count * len(groups) / len(stations))
    rows = [row for turn in range(wanted) for row in groups[(2 * turn + 1) * len(groups) // (2 * wanted)]]
    return [stations[row] for row in sorted(rows[:count])]


def training_scope(stations: Sequence[Station], hours: int) -> tuple[list[Station], int]:
    """The stations and the count of newest hours to train on. History gives way first, down to a year."""
    hours = min(hours, max(TRAINING_STATION_HOURS // max(len(stations), 1), YEAR_HOURS))
    return spread_sample(stations), hours


def require_one_region(stations: int, model: str) -> None:
    """A graph model attends to every pair of stations."""
    if stations > REGION_STATIONS:
        raise InputError(
            f"model: {model} takes up to {REGION_STATIONS} stations, and there are {stations:,}; use auto"
        )
