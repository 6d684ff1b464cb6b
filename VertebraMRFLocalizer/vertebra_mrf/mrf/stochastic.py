"""Simulated annealing and iterated cross entropy (thesis 3.2.2.2). They give no bound and may miss the best."""

import numpy as np

from vertebra_mrf.mrf.problem import Problem, Solution
from vertebra_mrf.mrf.scale import quality_ranges, typical_spread

_CHAINS = 32
_TEMPERATURES = np.geomspace(0.5, 0.005, 80)  # as shares of the qualities' range

_SAMPLES = 4000
_ELITE = 100
_SMOOTHING = 0.5  # weight of the elite's frequencies against the last distribution
_LEVELS = 40
_PARTITIONS = 4
_PART_NODES = 3


def solve_annealing(problem: Problem, rng: np.random.Generator) -> Solution:
    """Cool several chains side by side, and return the best labelling that any of them visited.

    A node's new label is drawn from the Gibbs distribution given its neighbours. That has the same equilibrium as the
    thesis's accept-or-reject step, and wastes no draws among hundreds of labels.
    """
    soft, spread = _softened(problem)
    tables: list[list[tuple[int, np.ndarray]]] = [[] for _ in soft.unary]
    for (t, u), q in zip(soft.edges, soft.pairwise, strict=True):
        tables[t].append((u, np.ascontiguousarray(q.T)))
        tables[u].append((t, q))
    labels = np.array([rng.integers(len(q), size=_CHAINS) for q in soft.unary])
    visited = []
    for temperature in spread * _TEMPERATURES:
        for t, unary in enumerate(soft.unary):
            local = sum((q[labels[u]] for u, q in tables[t]), np.tile(unary, (_CHAINS, 1)))
            weights = np.exp((local - local.max(axis=1, keepdims=True)) / temperature).cumsum(axis=1)
            labels[t] = (weights < rng.random((_CHAINS, 1)) * weights[:, -1:]).sum(axis=1)
        visited.append(labels.copy())
    return _best_of(problem, soft, np.concatenate(visited, axis=1))


def solve_cross_entropy(problem: Problem, rng: np.random.Generator) -> Solution:
    """Wu and Chung's method: cross entropy on all nodes, then on each part of random partitions in turn."""
    soft, _ = _softened(problem)
    nodes = len(soft.unary)
    labels = _cross_entropy(soft, np.zeros(nodes, int), np.arange(nodes), rng)
    for _ in range(_PARTITIONS):
        for part in np.array_split(rng.permutation(nodes), -(-nodes // _PART_NODES)):
            labels = _cross_entropy(soft, labels, part, rng)
    return _best_of(problem, soft, labels[:, None])


def _cross_entropy(problem: Problem, best: np.ndarray, part: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw labellings of `part`, and move each node's distribution towards those above the level (eq. 3.15)."""
    distributions = {t: np.full(len(problem.unary[t]), 1 / len(problem.unary[t])) for t in part}
    for _ in range(_LEVELS):
        samples = np.repeat(best[:, None], _SAMPLES + 1, axis=1)  # the first column keeps the best so far
        for t, distribution in distributions.items():
            samples[t, 1:] = rng.permutation(
                np.repeat(np.arange(len(distribution)), rng.multinomial(_SAMPLES, distribution))
            )
        qualities = _qualities(problem, samples)
        best = samples[:, qualities.argmax()]
        elite = np.argpartition(qualities, -_ELITE)[-_ELITE:]
        if qualities[elite].min() == qualities.max():
            break
        for t, distribution in distributions.items():
            distribution += _SMOOTHING * (
                np.bincount(samples[t, elite], minlength=len(distribution)) / _ELITE - distribution
            )
    return best


def _softened(problem: Problem) -> tuple[Problem, float]:
    """The problem with a finite price on what is forbidden, so that a search can tell how far it is from allowed."""
    ranges = quality_ranges(problem)
    spread = typical_spread(ranges)
    penalty = float(np.ptp(ranges, axis=1).sum()) + spread
    terms = tuple(
        np.maximum(q, float(low) - penalty)
        for q, low in zip(problem.unary + problem.pairwise, ranges[:, 0], strict=True)
    )
    return Problem(terms[: len(problem.unary)], problem.edges, terms[len(problem.unary) :]), spread


def _qualities(problem: Problem, labels: np.ndarray) -> np.ndarray:
    """Eq. 3.6 for (nodes, n) labellings."""
    total = np.sum([q[own] for q, own in zip(problem.unary, labels, strict=True)], axis=0, dtype=float)
    for (t, u), q in zip(problem.edges, problem.pairwise, strict=True):
        total += q[labels[t], labels[u]]
    return total


def _best_of(problem: Problem, soft: Problem, labels: np.ndarray) -> Solution:
    best = tuple(labels[:, _qualities(soft, labels).argmax()].tolist())
    return Solution(best, problem.quality(best), np.inf)
