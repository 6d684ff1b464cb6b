"""The size of a problem's qualities, which sets tolerances, temperatures and penalties."""

import numpy as np

from vertebra_mrf.mrf.problem import Problem


def quality_ranges(problem: Problem) -> np.ndarray:
    """(nodes + edges, 2) lowest and highest allowed quality of each term; zeros for a term that allows nothing."""
    ranges = np.zeros((len(problem.unary) + len(problem.edges), 2))
    for row, q in zip(ranges, problem.unary + problem.pairwise, strict=True):
        if (highest := q.max()) > -np.inf:
            row[:] = np.where(q > -np.inf, q, highest).min(), highest
    return ranges


def typical_spread(ranges: np.ndarray) -> float:
    """The median range of the terms that have one."""
    spreads = ranges[:, 1] - ranges[:, 0]
    return float(np.median(spreads[spreads > 0])) if spreads.any() else 1.0
