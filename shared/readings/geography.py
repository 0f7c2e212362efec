"""Distances and directions between places on the Earth."""

from collections.abc import Sequence

import numpy as np

from shared.readings.stations import Station
from shared.readings.trailing import Floats

EARTH_RADIUS_KM = 6371.0


def positions_of(stations: Sequence[Station]) -> Floats:
    """(station, [latitude, longitude]), in degrees."""
    return np.array(
        [(station.latitude, station.longitude) for station in stations], dtype=np.float64
    ).reshape(-1, 2)


def centre_of(stations: Sequence[Station]) -> tuple[float, float]:
    """Longitudes are averaged as directions, so that it holds across the date line."""
    latitude, longitude = positions_of(stations).T
    bearing = np.angle(np.exp(1j * np.radians(longitude)).mean(), deg=True)
    return float(latitude.mean()), float(bearing)


def distances_km(origins: Floats, destinations: Floats) -> Floats:
    """(origin, destination), along great circles."""
    (latitude, longitude), (to_latitude, to_longitude) = (
        np.radians(origins).T[..., None],
        np.radians(destinations).T,
    )
    haversine = (
        np.sin((to_latitude - latitude) / 2) ** 2
        + np.cos(latitude) * np.cos(to_latitude) * np.sin((to_longitude - longitude) / 2) ** 2
    )
    return np.asarray(2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt(np.minimum(haversine, 1))))


def displacements_km(positions: Floats) -> tuple[Floats, Floats]:
    """How far east and north each place (column) lies of each other (row). Meant for nearby places."""
    latitude, longitude = np.radians(positions).T
    turn = (longitude - longitude[:, None] + np.pi) % (2 * np.pi) - np.pi
    east = EARTH_RADIUS_KM * turn * np.cos((latitude + latitude[:, None]) / 2)
    return east, EARTH_RADIUS_KM * (latitude - latitude[:, None])
