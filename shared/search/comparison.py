"""The searches side by side on test functions, at equal numbers of evaluations."""

from collections.abc import Callable

import numpy as np

from shared.search.comparators import grey_wolf, particle_swarm, random_search
from shared.search.protocol import Points, Scores, Search, minimise
from shared.search.sparrow import evaluations, sparrow_search

SPARROWS, ITERATIONS, RUNS = 20, 10, 50
# An optimum at the centre flatters any search that drifts there, so all but one function are shifted.
SHIFT = np.array([0.6, -0.4, 0.3, -0.7])


def _sphere(x: Points) -> Scores:
    return np.asarray((x**2).sum(axis=1))


def _rastrigin(x: Points) -> Scores:
    z = 5.12 * x
    return np.asarray((z**2 + 10 - 10 * np.cos(2 * np.pi * z)).sum(axis=1))


def _rosenbrock(x: Points) -> Scores:
    z = 2 * x + 1
    return np.asarray((100 * (z[:, 1:] - z[:, :-1] ** 2) ** 2 + (1 - z[:, :-1]) ** 2).sum(axis=1))


FUNCTIONS: dict[str, Callable[[Points], Scores]] = {
    "sphere, centred": _sphere,
    "sphere, shifted": lambda x: _sphere(x - SHIFT),
    "Rastrigin, shifted": lambda x: _rastrigin(x - SHIFT),
    "Rosenbrock, shifted": lambda x: _rosenbrock(x - SHIFT),
}

_ROUNDS = evaluations(SPARROWS, ITERATIONS) // SPARROWS
SEARCHES: dict[str, Callable[[np.random.Generator], Search]] = {
    "sparrow": lambda random: sparrow_search(len(SHIFT), SPARROWS, ITERATIONS, random),
    "sparrow, original moves": lambda random: sparrow_search(
        len(SHIFT), SPARROWS, ITERATIONS, random, moves="original"
    ),
    "particle swarm": lambda random: particle_swarm(len(SHIFT), SPARROWS, _ROUNDS, random),
    "grey wolf": lambda random: grey_wolf(len(SHIFT), SPARROWS, _ROUNDS, random),
    "random": lambda random: random_search(len(SHIFT), SPARROWS, _ROUNDS, random),
}


def convergence(function: str) -> dict[str, Scores]:
    """For each search, the median over RUNS seeds of the best value after each evaluation."""
    return {
        name: np.median(
            [minimise(search(np.random.default_rng(seed)), FUNCTIONS[function]) for seed in range(RUNS)],
            axis=0,
        )
        for name, search in SEARCHES.items()
    }
