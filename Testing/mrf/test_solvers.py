import numpy as np
import pytest
from scipy import optimize, sparse

from support.mrf_problems import (
    brute_force_quality,
    frustrated_cycle,
    matching_problem,
    random_problem,
    toulbar2_network,
)
from vertebra_mrf.errors import InputError
from vertebra_mrf.mrf import maxsum
from vertebra_mrf.mrf.problem import Problem
from vertebra_mrf.mrf.solvers import solve

SOLVERS = ("maxsum", "dag", "annealing", "cross-entropy")


def small_problems(count):
    """Sparse and complete graphs, with and without ties and forbidden entries; some allow no labelling."""
    rng = np.random.default_rng(0)
    for _ in range(count):
        density, forbidden, levels = rng.choice([0.4, 1]), rng.choice([0, 0.2, 0.5]), rng.choice([None, 2, 4])
        yield random_problem(rng, rng.integers(1, 8), (1, 5), density=density, forbidden=forbidden, levels=levels)


def relaxed_optimum(problem):
    """Eq. 3.11 by a general LP solver."""
    terms = problem.unary + problem.pairwise
    starts = np.cumsum([0] + [q.size for q in terms])
    pick = [sparse.eye(q.size, starts[-1], start, format="csr") for q, start in zip(terms, starts, strict=False)]
    rows = [np.ones((1, len(q))) @ pick[t] for t, q in enumerate(problem.unary)]
    for e, (t, u) in enumerate(problem.edges, len(problem.unary)):
        n, m = terms[e].shape
        rows += [np.kron(np.eye(n), np.ones(m)) @ pick[e] - pick[t], np.kron(np.ones(n), np.eye(m)) @ pick[e] - pick[u]]
    matrix = np.vstack(rows)
    costs = -np.concatenate([q.ravel() for q in terms])
    return -optimize.linprog(costs, A_eq=matrix, b_eq=np.arange(len(matrix)) < len(problem.unary)).fun


@pytest.mark.parametrize("widths", [maxsum._WIDTHS, (1, 1, 2)], ids=["as shipped", "forced to split"])
def test_maxsum_equals_brute_force(widths, monkeypatch):
    monkeypatch.setattr(maxsum, "_WIDTHS", widths)
    for problem in small_problems(400):
        solution = solve(problem)
        assert solution.quality == pytest.approx(brute_force_quality(problem))
        assert solution.bound == solution.quality == problem.quality(solution.labels)


@pytest.mark.parametrize("seed", range(3))
def test_maxsum_equals_toulbar2(seed):
    rng = np.random.default_rng(seed)
    for problem in (
        matching_problem(rng, 6, 120),
        random_problem(rng, 7, (20, 30), density=0.85, forbidden=0.3),
        random_problem(rng, 24, (3, 5), density=0.25),
        random_problem(rng, 12, (4, 6), levels=3),
    ):
        labels = toulbar2_network(problem).Solve()[0]
        assert solve(problem).quality == pytest.approx(problem.quality(labels), abs=1e-4)


def test_maxsum_solves_a_long_chain_as_dynamic_programming_does():
    rng = np.random.default_rng(1)
    unary, tables = rng.normal(size=(200, 25)), rng.normal(size=(199, 25, 25))
    best = unary[0]
    for q, table in zip(unary[1:], tables, strict=True):
        best = (best[:, None] + table).max(axis=0) + q
    problem = Problem(tuple(unary), tuple((t, t + 1) for t in range(199)), tuple(tables))
    assert solve(problem).quality == pytest.approx(best.max())


@pytest.mark.parametrize("nodes", [3, 5, 31])
def test_a_frustrated_cycle_is_closed_by_maxsum_and_left_undecided_by_the_dag(nodes):
    exact, relaxed = solve(frustrated_cycle(nodes)), solve(frustrated_cycle(nodes), "dag")
    assert (exact.quality, exact.bound, exact.decided) == (-1, -1, True)
    assert (relaxed.bound, relaxed.decided, relaxed.survivors) == (0, False, ((0, 1),) * nodes)


def test_maxsum_does_not_enumerate_ties():
    edges = tuple((t, u) for t in range(12) for u in range(t))
    assert solve(Problem((np.zeros(50),) * 12, edges, (np.zeros((50, 50)),) * len(edges))).quality == 0


def test_the_dag_bounds_the_optimum_and_reaches_it_when_decided():
    decided = 0
    for problem in small_problems(150):
        solution, best = solve(problem, "dag", tolerance=1e-6), brute_force_quality(problem)
        assert solution.quality - 1e-9 <= best <= solution.bound + 1e-9
        if solution.decided:
            decided += 1
            assert solution.quality == pytest.approx(best)
            assert solution.bound == pytest.approx(best, abs=1e-4)
    assert 50 < decided < 150


def test_the_dag_reaches_the_relaxed_optimum_with_two_labels():
    """With two labels, arc consistency is sufficient for the least height (Werner 2007)."""
    rng = np.random.default_rng(2)
    for _ in range(15):
        problem = random_problem(rng, 8, (2, 2))
        assert solve(problem, "dag", tolerance=1e-6).bound == pytest.approx(relaxed_optimum(problem), abs=1e-4)


def test_the_dag_tolerance_follows_the_scale_of_the_qualities():
    problem = matching_problem(np.random.default_rng(3), 6, 30)
    scaled = Problem(tuple(q * 2**32 for q in problem.unary), problem.edges, tuple(q * 2**32 for q in problem.pairwise))
    assert solve(scaled, "dag").survivors == solve(problem, "dag").survivors
    assert not solve(problem, "dag", tolerance=2**32).decided


@pytest.mark.parametrize("solver", ["annealing", "cross-entropy"])
def test_random_searches_solve_small_problems_and_claim_no_bound(solver):
    for problem in (*small_problems(25), matching_problem(np.random.default_rng(4), 6, 30), frustrated_cycle(9)):
        solution = solve(problem, solver)
        assert solution.quality == pytest.approx(solve(problem).quality)
        assert solution.bound == np.inf


@pytest.mark.parametrize("solver", SOLVERS)
def test_solvers_repeat_themselves_and_leave_the_problem_alone(solver):
    problem = random_problem(np.random.default_rng(5), 5, (6, 9), forbidden=0.2, levels=3)
    for q in problem.unary + problem.pairwise:
        q.flags.writeable = False
    assert solve(problem, solver, seed=7) == solve(problem, solver, seed=7)


@pytest.mark.parametrize(
    ("problem", "options", "message"),
    [
        (Problem((np.zeros(0),), (), ()), {}, "at least one label"),
        (Problem((np.array([0, np.nan]),), (), ()), {}, "NaN"),
        (Problem((np.zeros(2), np.zeros(3)), ((0, 1),), (np.zeros((3, 2)),)), {}, "2 x 3"),
        (frustrated_cycle(3), {"solver": "icm"}, "no solver 'icm'"),
        (frustrated_cycle(3), {"solver": "dag", "tolerance": 0}, "above 0"),
    ],
)
def test_bad_input_is_refused(problem, options, message):
    with pytest.raises(InputError, match=message):
        solve(problem, **options)
