"""A Max-sum problem (eq. 3.6) and what a solver returns."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Problem:
    """A Max-sum problem: choose a label for each node so that the sum of the qualities is greatest.

    Attributes
    ----------
    unary : tuple of arrays
        For each node, the quality of each of its labels. ``-inf`` forbids a label.
    edges : tuple of (int, int)
        The pairs of nodes that are joined.
    pairwise : tuple of arrays
        For each edge ``(t, u)``, qualities with a row for each label of t and a column for each of u.
        ``-inf`` forbids a pair.
    """

    unary: tuple[np.ndarray, ...]
    edges: tuple[tuple[int, int], ...]
    pairwise: tuple[np.ndarray, ...]

    def quality(self, labels: tuple[int, ...]) -> float:
        """Sum the qualities of a labelling, which has one label for each node."""
        nodes = sum(float(q[label]) for q, label in zip(self.unary, labels, strict=True))
        return nodes + sum(float(q[labels[t], labels[u]]) for (t, u), q in zip(self.edges, self.pairwise, strict=True))


@dataclass(frozen=True)
class Solution:
    """A labelling, as `solve` gives it.

    Attributes
    ----------
    labels : tuple of int
        One for each node.
    quality : float
        Their sum of qualities; ``-inf`` if no allowed labelling was found.
    bound : float
        No labelling is better. It is ``inf`` from a solver that knows no bound.
    decided : bool
        False if the solver ended with several labels alive at some node.
    survivors : tuple of tuples of int
        From the ``"dag"`` solver: the labels that are alive at each node.
    """

    labels: tuple[int, ...]
    quality: float
    bound: float
    decided: bool = True
    survivors: tuple[tuple[int, ...], ...] = ()
