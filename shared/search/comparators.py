"""The searches that sparrow search is compared with. Each runs for `rounds` batches of `size` points."""

import numpy as np

from shared.search.protocol import Search


def random_search(dimensions: int, size: int, rounds: int, random: np.random.Generator) -> Search:
    for _ in range(rounds):
        yield random.uniform(-1, 1, (size, dimensions))


def particle_swarm(dimensions: int, size: int, rounds: int, random: np.random.Generator) -> Search:
    points = random.uniform(-1, 1, (size, dimensions))
    velocity = np.zeros_like(points)
    own_best, own_score = points.copy(), np.full(size, np.inf)
    for _ in range(rounds):
        scores = yield points
        improved = scores < own_score
        own_best[improved], own_score[improved] = points[improved], scores[improved]
        own_pull, swarm_pull = 1.494 * random.random((2, size, dimensions))
        swarm_best = own_best[np.argmin(own_score)]
        velocity = 0.729 * velocity + own_pull * (own_best - points) + swarm_pull * (swarm_best - points)
        points = np.clip(points + velocity, -1, 1)


def grey_wolf(dimensions: int, size: int, rounds: int, random: np.random.Generator) -> Search:
    points = random.uniform(-1, 1, (size, dimensions))
    leaders, leader_scores = np.empty((0, dimensions)), np.empty(0)
    for reach in np.linspace(2, 0, rounds):
        scores = np.concatenate([leader_scores, (yield points)])
        best = np.argsort(scores, kind="stable")[:3]
        leaders, leader_scores = np.vstack([leaders, points])[best], scores[best]
        swing, emphasis = random.random((2, len(leaders), size, dimensions))
        around = leaders[:, None] - reach * (2 * swing - 1) * np.abs(2 * emphasis * leaders[:, None] - points)
        points = np.clip(around.mean(axis=0), -1, 1)
