"""Sparrow search (Xue and Shen, 2020).

Two of its `original` moves pull towards the centre of the space whatever the objective. The `unbiased`
moves take steps relative to the flock instead.
"""

from typing import Literal

import numpy as np

from shared.search.protocol import Points, Scores, Search

Moves = Literal["unbiased", "original"]

PRODUCER_SHARE = 0.2
SCOUT_SHARE = 0.1
SAFETY_THRESHOLD = 0.8


def _roles(sparrows: int) -> tuple[int, int]:
    return max(1, round(PRODUCER_SHARE * sparrows)), max(1, round(SCOUT_SHARE * sparrows))


def evaluations(sparrows: int, iterations: int) -> int:
    return sparrows + iterations * (sparrows + _roles(sparrows)[1])


def sparrow_search(
    dimensions: int,
    sparrows: int,
    iterations: int,
    random: np.random.Generator,
    *,
    start: Points | None = None,
    moves: Moves = "unbiased",
) -> Search:
    """After the first flock, an iteration takes two batches: scroungers follow where the producers landed."""
    producers, scouts = _roles(sparrows)
    flock = random.uniform(-1, 1, (sparrows, dimensions))
    if start is not None:
        flock[0] = np.clip(start, -1, 1)
    scores = np.array((yield flock.copy()))
    for _ in range(iterations):
        order = np.argsort(scores, kind="stable")
        flock, scores = flock[order], scores[order]
        spread, worst = flock.std(axis=0), flock[-1].copy()

        alarmed = random.choice(sparrows, scouts, replace=False)
        leading = np.vstack(
            [
                _produce(flock[:producers], spread, iterations, random, moves),
                *(_scout(index, flock, scores, random) for index in alarmed),
            ]
        )
        yield from _keep_improvements(flock, scores, [*range(producers), *alarmed], leading)

        leader = flock[np.argmin(scores[:producers])]
        following = [
            _scrounge(flock[index], index + 1, sparrows, leader, worst, spread, random, moves)
            for index in range(producers, sparrows)
        ]
        yield from _keep_improvements(flock, scores, list(range(producers, sparrows)), np.array(following))


def _keep_improvements(flock: Points, scores: Scores, movers: list[int], proposed: Points) -> Search:
    proposed = np.clip(proposed, -1, 1)
    for index, point, score in zip(movers, proposed, (yield proposed), strict=True):
        if score < scores[index]:
            flock[index], scores[index] = point, score


def _produce(
    producers: Points, spread: Points, iterations: int, random: np.random.Generator, moves: Moves
) -> Points:
    count, dimensions = producers.shape
    if random.random() >= SAFETY_THRESHOLD:
        return producers + random.normal(size=(count, 1 if moves == "original" else dimensions))
    ranks = np.arange(1, count + 1)[:, None]
    reach: Points = np.exp(-ranks / ((1 - random.random((count, 1))) * iterations))
    if moves == "original":
        return producers * reach
    return producers + random.normal(size=producers.shape) * spread * reach


def _scrounge(
    point: Points,
    rank: int,
    sparrows: int,
    leader: Points,
    worst: Points,
    spread: Points,
    random: np.random.Generator,
    moves: Moves,
) -> Points:
    if rank > sparrows / 2:
        hunger: Points = np.exp((worst - point) / rank**2)
        if moves == "original":
            return random.normal() * hunger
        return leader + random.normal(size=len(point)) * spread * hunger
    step: Points = random.choice(np.array([-1.0, 1.0]), len(point)) * np.abs(point - leader)
    return leader + (float(step.mean()) if moves == "original" else random.random(len(point)) * step)


def _scout(index: int, flock: Points, scores: Scores, random: np.random.Generator) -> Points:
    """`flock` is sorted, best first."""
    point: Points = flock[index]
    if index > 0:
        best: Points = flock[0]
        return best + random.normal(size=len(point)) * np.abs(point - best)
    gap = float(scores[0] - scores[-1]) if np.isfinite(scores[0]) else 0.0
    distance: Points = np.abs(point - flock[-1])
    return point + random.uniform(-1, 1) * distance / (gap + 1e-50)
