"""One way in to every solver of the Max-sum problem."""

from typing import Literal, get_args

import numpy as np

from vertebra_mrf.errors import InputError
from vertebra_mrf.mrf.augmenting_dag import solve_augmenting_dag
from vertebra_mrf.mrf.maxsum import solve_maxsum
from vertebra_mrf.mrf.problem import Problem, Solution
from vertebra_mrf.mrf.stochastic import solve_annealing, solve_cross_entropy

SolverName = Literal["maxsum", "dag", "annealing", "cross-entropy"]


def solve(problem: Problem, solver: SolverName = "maxsum", *, seed: int = 0, tolerance: float = 1e-3) -> Solution:
    """Choose a label for each node of a Max-sum problem.

    Parameters
    ----------
    problem : Problem
        The qualities of the labels and of their pairs.
    solver : {"maxsum", "dag", "annealing", "cross-entropy"}, optional
        Only ``"maxsum"`` always finds the best labelling.
    seed : int, optional
        For annealing and cross entropy.
    tolerance : float, optional
        The augmenting DAG's theta, as a share of the qualities' range.

    Returns
    -------
    Solution
        The labels, their quality and a bound on the best.

    Examples
    --------
    >>> import numpy as np
    >>> import vertebra_mrf
    >>> unary = (np.array([0.0, 1.0]), np.array([0.0, 2.0]))
    >>> must_differ = np.array([[-np.inf, 0], [0, -np.inf]])
    >>> vertebra_mrf.solve(vertebra_mrf.Problem(unary, ((0, 1),), (must_differ,))).labels
    (0, 1)
    """
    _check(problem)
    match solver:
        case "maxsum":
            return solve_maxsum(problem)
        case "dag":
            if not tolerance > 0:
                raise InputError("The tolerance must be above 0, or the augmenting DAG solver might never end.")
            return solve_augmenting_dag(problem, tolerance)
        case "annealing":
            return solve_annealing(problem, np.random.default_rng(seed))
        case "cross-entropy":
            return solve_cross_entropy(problem, np.random.default_rng(seed))
    raise InputError(f"There is no solver {solver!r}; choose one of {', '.join(get_args(SolverName))}.")


def _check(problem: Problem) -> None:
    sizes = [len(q) for q in problem.unary]
    if not sizes or not all(sizes):
        raise InputError("A Max-sum problem needs at least one node, and at least one label for each.")
    for (t, u), q in zip(problem.edges, problem.pairwise, strict=True):
        if t == u or q.shape != (sizes[t], sizes[u]):
            raise InputError(f"Edge ({t}, {u}) must join two nodes by a table of {sizes[t]} x {sizes[u]} qualities.")
    if not all(q.max() < np.inf for q in problem.unary + problem.pairwise):
        raise InputError("A quality is NaN or +inf; use -inf to forbid a label or a pair.")
