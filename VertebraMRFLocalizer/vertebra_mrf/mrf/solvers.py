"""One way in to every solver of the Max-sum problem."""

from typing import Literal

from vertebra_mrf.mrf.maxsum import solve_maxsum
from vertebra_mrf.mrf.problem import Problem, Solution

SolverName = Literal["maxsum"]


def solve(problem: Problem, solver: SolverName = "maxsum", *, seed: int = 0) -> Solution:
    """One label per node. The quality is `-inf` if no allowed labelling was found."""
    return solve_maxsum(problem)
