"""A Max-sum problem (eq. 3.6) and what a solver returns."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Problem:
    """Qualities to be maximised; `-inf` forbids a label or a pair.

    `unary[t]` has one entry per label of node t. `pairwise[e]` is (labels of t, labels of u) for `edges[e] = (t, u)`.
    """

    unary: tuple[np.ndarray, ...]
    edges: tuple[tuple[int, int], ...]
    pairwise: tuple[np.ndarray, ...]

    def quality(self, labels: tuple[int, ...]) -> float:
        nodes = sum(float(q[label]) for q, label in zip(self.unary, labels, strict=True))
        return nodes + sum(float(q[labels[t], labels[u]]) for (t, u), q in zip(self.edges, self.pairwise, strict=True))


@dataclass(frozen=True)
class Solution:
    """One label per node, its quality, and an upper bound on any labelling's quality (`inf` if none is known).

    A solver that ends with several labels alive at some node says so in `decided` and lists them in `survivors`.
    """

    labels: tuple[int, ...]
    quality: float
    bound: float
    decided: bool = True
    survivors: tuple[tuple[int, ...], ...] = ()
