"""A search is a generator: it yields points in [-1, 1]^d and is sent their scores, lower being better.

It never calls the objective, so the caller may score a batch on many workers, or replay stored scores.
"""

from collections.abc import Callable, Generator
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float64]  # (point, dimension)
Scores = NDArray[np.float64]  # (point,); infinity for a failure
Search = Generator[Points, Scores]


def minimise(search: Search, objective: Callable[[Points], Scores]) -> Scores:
    """Run a search to its end; return the best score so far after each evaluation."""
    history = []
    with suppress(StopIteration):
        points = next(search)
        while True:
            history.append(objective(points))
            points = search.send(history[-1])
    return np.minimum.accumulate(np.concatenate(history))
