"""Which landmarks are neighbours: a Delaunay graph (section 3.6.1) that does not hang on one example."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from vertebra_mrf.matching.examples import Points

_TRIALS = 200
_JITTER = 0.05  # of the distance between neighbouring landmarks
_MIN_SHARE = 0.2


def delaunay_edges(shapes: Sequence[Points], codes: tuple[str, ...], dimensions: int) -> tuple[tuple[str, str], ...]:
    """The edges of the mean shape's Delaunay graph that occur often when its points are shaken.

    A body's four corners lie nearly on one circle, so a single graph would pick either diagonal by chance; this
    one has both. Two codes that no shape has together are never joined.
    """
    from scipy.spatial import Delaunay

    pairs = list(combinations(range(len(codes)), 2))
    distances = np.zeros((len(codes), len(codes)))
    for t, u in pairs:
        lengths = [np.linalg.norm(s[codes[t]] - s[codes[u]]) for s in shapes if codes[t] in s and codes[u] in s]
        distances[t, u] = distances[u, t] = np.mean(lengths) if lengths else np.inf
    pairs = [pair for pair in pairs if np.isfinite(distances[pair])]
    if len(codes) > dimensions + 1 and pairs:
        mean_shape = _shape_with(distances, dimensions)
        spacing = max(float(np.median(np.sort(distances)[:, 1].clip(max=np.ptp(mean_shape)))), 1e-3)
        shaken = np.random.default_rng(0).normal(mean_shape, _JITTER * spacing, (_TRIALS, *mean_shape.shape))
        votes: Counter[tuple[int, int]] = Counter()
        for points in shaken:
            votes.update({pair for cell in Delaunay(points).simplices for pair in combinations(sorted(cell), 2)})
        pairs = [pair for pair in pairs if votes[pair] >= _MIN_SHARE * _TRIALS]
    return tuple((codes[t], codes[u]) for t, u in pairs)


def _shape_with(distances: np.ndarray, dimensions: int) -> np.ndarray:
    """Points with about these distances (classical scaling), so that the shapes need no common frame."""
    from scipy.sparse.csgraph import csgraph_from_dense, floyd_warshall

    known = np.isfinite(distances)
    detours = floyd_warshall(csgraph_from_dense(distances, null_value=np.inf))  # 0 is a distance, and no gap
    squared = np.where(known, distances, detours.clip(max=2 * distances[known].max())) ** 2
    centring = np.eye(len(squared)) - 1 / len(squared)
    values, vectors = np.linalg.eigh(-centring @ squared @ centring / 2)
    return vectors[:, -dimensions:] * np.sqrt(values[-dimensions:].clip(min=0))
