"""Max-sum problems for tests and benchmarks, and two independent ways to solve them."""

from itertools import combinations

import numpy as np

from vertebra_mrf.mrf.problem import Problem


def random_problem(rng, nodes, labels, *, density=1.0, forbidden=0.0, levels=None):
    """Uniform qualities in [-1, 0]. `labels` is a (fewest, most) range; a few `levels` make many ties."""

    def qualities(*shape):
        values = -rng.random(shape) if levels is None else -rng.integers(levels, size=shape) / levels
        return np.where(rng.random(shape) < forbidden / (3 - len(shape)) ** 2, -np.inf, values)

    sizes = rng.integers(labels[0], labels[1] + 1, nodes)
    edges = tuple(pair[:: rng.choice([1, -1])] for pair in combinations(range(nodes), 2) if rng.random() < density)
    return Problem(tuple(map(qualities, sizes)), edges, tuple(qualities(sizes[t], sizes[u]) for t, u in edges))


def matching_problem(rng, nodes, labels):
    """A shape hidden among clutter, with qualities from distances and the worse half of the pairs forbidden."""
    shape = rng.uniform(-30, 30, (nodes, 3))
    points = shape[:, None] + rng.normal(0, 15, (nodes, labels, 3))
    points[:, 0] = shape + rng.normal(0, 1, shape.shape)
    edges, tables = tuple(combinations(range(nodes), 2)), []
    for t, u in edges:
        misfit = np.abs(np.linalg.norm(points[t, :, None] - points[u], axis=2) - np.linalg.norm(shape[t] - shape[u]))
        table = -misfit / np.median(misfit)
        tables.append(np.where(table < -1, -np.inf, table))
    unary = -2 * rng.random((nodes, labels))
    unary[:, 0] /= 4
    return Problem(tuple(unary), edges, tuple(tables))


def frustrated_cycle(nodes):
    """An odd ring that wants neighbours to differ. The relaxation reaches 0; the best labelling only -1."""
    edges = tuple((t, (t + 1) % nodes) for t in range(nodes))
    return Problem((np.zeros(2),) * nodes, edges, (-np.eye(2),) * nodes)


def brute_force_quality(problem):
    grid = np.ix_(*(np.arange(len(q)) for q in problem.unary))
    total = sum(q[axis] for q, axis in zip(problem.unary, grid, strict=True))
    return float(
        sum((q[grid[t], grid[u]] for (t, u), q in zip(problem.edges, problem.pairwise, strict=True)), total).max()
    )


def toulbar2_network(problem):
    """The problem as pytoulbar2's costs, to six decimals. `.Solve()[0]` gives the labels."""
    import pytoulbar2

    forbidden = 1e4
    network = pytoulbar2.CFN(forbidden, resolution=6, verbose=-1)
    for t, q in enumerate(problem.unary):
        network.AddVariable(f"n{t}", range(len(q)))
    scopes = [[t] for t in range(len(problem.unary))] + [list(edge) for edge in problem.edges]
    for scope, q in zip(scopes, problem.unary + problem.pairwise, strict=True):
        network.AddFunction(scope, np.minimum(-q.astype(float), 2 * forbidden).ravel().tolist())
    return network
