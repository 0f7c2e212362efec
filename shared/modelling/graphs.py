"""Weighted, symmetric adjacency matrices with a zero diagonal."""

from collections.abc import Sequence

import numpy as np

from shared.modelling.metrics import pairwise_pearson
from shared.modelling.recipes import Graph
from shared.readings.cube import Cube
from shared.readings.geography import distances_km, positions_of
from shared.readings.stations import Station
from shared.readings.trailing import Floats

NEIGHBOURS = 8
MIN_SHARED_HOURS = 24


def build_graph(kind: Graph, training: Cube, targets: int) -> Floats:
    match kind:
        case "distance":
            return distance_graph(training.stations)
        case "correlation":
            by_target = [_correlations(training.values[..., target]) for target in range(targets)]
            return _strongest(np.maximum(np.mean(by_target, axis=0), 0))
        case "variables":
            return np.abs(_correlations(training.values.reshape(-1, len(training.variables)).T))
        case "identity":
            return np.zeros((len(training.stations),) * 2)


def distance_graph(stations: Sequence[Station]) -> Floats:
    distance = distances_km(positions_of(stations), positions_of(stations))
    joined = _top_neighbours(-distance)
    typical = float(np.median(distance[joined])) if joined.any() else 0.0
    weights = np.where(joined, np.exp(-((distance / (typical or 1.0)) ** 2)), 0)
    return np.maximum(weights, weights.T)


def _top_neighbours(closeness: Floats) -> np.typing.NDArray[np.bool_]:
    others = np.where(np.eye(len(closeness), dtype=bool), -np.inf, closeness)
    nearest = np.argsort(-others, axis=1, kind="stable")[:, : min(NEIGHBOURS, len(closeness) - 1)]
    joined = np.zeros(closeness.shape, bool)
    np.put_along_axis(joined, nearest, True, axis=1)
    return joined


def _strongest(weights: Floats) -> Floats:
    kept = np.where(_top_neighbours(weights), weights, 0)
    return np.maximum(kept, kept.T)


def _correlations(series: Floats) -> Floats:
    return np.nan_to_num(pairwise_pearson(series, MIN_SHARED_HOURS)) * (1 - np.eye(len(series)))
