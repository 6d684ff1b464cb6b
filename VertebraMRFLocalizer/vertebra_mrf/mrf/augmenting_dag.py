"""Werner's augmenting DAG algorithm (thesis 4.3.4).

It lowers the bound until the maximal labels and edges are arc consistent. That need not leave one label per node,
and the result then says that it is undecided.
"""

import numpy as np

from vertebra_mrf.mrf.maxsum import solve_maxsum
from vertebra_mrf.mrf.problem import Problem, Solution
from vertebra_mrf.mrf.scale import quality_ranges, typical_spread

_FIRST_TOLERANCE = 0.1
_TIGHTENING = 3.0

Deletions = list[tuple[np.ndarray, np.ndarray]]
"""Round by round, the labels that arc consistency deleted and the pencils that left them without support."""


def solve_augmenting_dag(problem: Problem, tolerance: float) -> Solution:
    """Solve to arc consistency. `tolerance` is the thesis's theta as a share of the qualities' range.

    A wide tolerance gives long steps, so the work starts with one and narrows it. If several labels survive at a
    node, `labels` is the best labelling of the survivors.
    """
    ranges = quality_ranges(problem)
    spread, lowest = typical_spread(ranges), ranges[:, 0].sum()
    graph = _Graph(problem)
    share = max(_FIRST_TOLERANCE, tolerance)
    while True:
        alive = graph.lower(share * spread, lowest - spread)
        if alive is None:
            return Solution((0,) * len(problem.unary), -np.inf, -np.inf)
        if share <= tolerance:
            break
        share = max(share / _TIGHTENING, tolerance)
    survivors = [np.flatnonzero(row) for row in alive]
    best = solve_maxsum(
        Problem(
            tuple(q[kept] for q, kept in zip(problem.unary, survivors, strict=True)),
            problem.edges,
            tuple(
                q[np.ix_(survivors[t], survivors[u])] for (t, u), q in zip(problem.edges, problem.pairwise, strict=True)
            ),
        )
    )
    return Solution(
        tuple(int(kept[label]) for kept, label in zip(survivors, best.labels, strict=True)),
        best.quality,
        max(graph.height, best.quality),
        decided=all(len(kept) == 1 for kept in survivors),
        survivors=tuple(tuple(kept.tolist()) for kept in survivors),
    )


class _Graph:
    """The problem under an equivalent transformation that keeps every edge at or below zero.

    Each compatibility has two sides, 2e and 2e + 1. A pencil is numbered `side * width + label`, and a label
    `node * width + label`. `moved[pencil]` has gone from the pencil's edges to its label.
    """

    def __init__(self, problem: Problem) -> None:
        self.width = width = max(map(len, problem.unary))
        self.unary = np.full((len(problem.unary), width), -np.inf)
        for row, q in zip(self.unary, problem.unary, strict=True):
            row[: len(q)] = q
        ends = np.array(problem.edges, int).ravel()
        self.label_of = (ends[:, None] * width + np.arange(width)).ravel()
        tables = np.full((len(ends), width, width), -np.inf, np.result_type(np.float32, *problem.pairwise))
        moved = np.zeros((len(ends), width))
        for e, q in enumerate(problem.pairwise):
            tables[2 * e, : len(q), : q.shape[1]], tables[2 * e + 1, : q.shape[1], : len(q)] = q, q.T
        for side, node in enumerate(ends):
            best = (tables[side] - moved[side ^ 1]).max(axis=1)
            self.unary[node] += best
            moved[side] = np.where(best > -np.inf, best, 0)
        self.tables, self.moved = tables.reshape(-1, width), moved.ravel()

    @property
    def height(self) -> float:
        return float(self.unary.max(axis=1).sum())

    def lower(self, theta: float, lowest: float) -> np.ndarray | None:
        """Augment until the maximal labels have a kernel, and return it as a mask. None if nothing is allowed."""
        arcs = np.zeros((2, 0), int)  # the maximal edges that touch a maximal label, as pairs of pencils
        known = np.zeros(len(self.moved), bool)  # pencils whose maximal edges are all in `arcs`
        while self.height > lowest:
            maximal = (self.unary >= self.unary.max(axis=1, keepdims=True) - theta).ravel()
            wanted = maximal[self.label_of]
            arcs = self._maximal_edges(arcs, wanted & ~known, wanted, theta)
            both_ways = np.concatenate([arcs, arcs[::-1]], axis=1)
            alive, deletions = self._arc_consistency(maximal, np.flatnonzero(wanted), both_ways)
            emptied = np.flatnonzero(~alive.any(axis=1))
            if not len(emptied):
                return alive
            direction, rise = self._direction(emptied[0], deletions, both_ways)
            step = self._step(emptied[0], direction, rise)
            if step == np.inf:
                break
            self.moved += step * direction
            self.unary += step * rise
            known = wanted & (direction >= 0)
        return None

    def _rows(self, pencils: np.ndarray) -> np.ndarray:
        """(pencils, width) transformed qualities of their edges."""
        rows = self.tables[pencils] - self.moved.reshape(-1, self.width)[(pencils // self.width) ^ 1]
        rows -= self.moved[pencils, None]
        return rows

    def _maximal_edges(self, arcs: np.ndarray, stale: np.ndarray, wanted: np.ndarray, theta: float) -> np.ndarray:
        near, far = arcs
        still = self.tables[near, far % self.width] - self.moved[near] - self.moved[far] >= -theta
        still &= (wanted[near] | wanted[far]) & ~(stale[near] | stale[far])
        pencils = np.flatnonzero(stale)
        rows, labels = np.divmod(np.flatnonzero(self._rows(pencils) >= -theta), self.width)
        found = [pencils[rows], ((pencils[rows] // self.width) ^ 1) * self.width + labels]
        return np.concatenate([arcs[:, still], found], axis=1)

    def _arc_consistency(
        self, maximal: np.ndarray, pencils: np.ndarray, arcs: np.ndarray
    ) -> tuple[np.ndarray, Deletions]:
        """First step: delete labels that break eq. 4.5, until none does or a node has lost them all."""
        alive, deletions = maximal.copy(), []
        by_node = alive.reshape(-1, self.width)
        near, far_labels = arcs[0], self.label_of[arcs[1]]
        while by_node.any(axis=1).all():
            linked = alive[far_labels]
            near, far_labels = near[linked], far_labels[linked]
            supported = np.zeros(len(self.moved), bool)
            supported[near] = True
            broken = pencils[~supported[pencils]]
            if not len(broken):
                break
            labels, first = np.unique(self.label_of[broken], return_index=True)
            deletions.append((labels, broken[first]))
            alive[labels] = False
            pencils = pencils[alive[self.label_of[pencils]]]
        return by_node, deletions

    def _direction(self, node: int, deletions: Deletions, arcs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Second step: walk the DAG from the emptied node, latest deletion first.

        A label passes what it must lose into the pencil that deleted it. The far ends of that pencil's maximal edges
        take it out again, and pass it on in turn, until it reaches labels that were not maximal.
        Returns the change of each pencil and of each label, per unit of step.
        """
        direction, debt = np.zeros(len(self.moved)), np.zeros(self.unary.shape)
        debt[node] = 1
        debts = debt.ravel()
        for labels, pencils in reversed(deletions):
            passed = np.zeros(len(direction))
            passed[pencils] = debts[labels]
            direction[pencils] -= debts[labels]
            near, far = arcs[:, passed[arcs[0]] > 0]
            before = direction[far]
            np.maximum.at(direction, far, passed[near])
            far, first = np.unique(far, return_index=True)
            np.add.at(debts, self.label_of[far], direction[far] - before[first])
        return direction, np.bincount(self.label_of, direction, debt.size).reshape(debt.shape)

    def _step(self, node: int, direction: np.ndarray, rise: np.ndarray) -> float:
        """Third step: as far as no edge turns positive, no node rises, and the emptied node falls with the step."""
        closing = rise.copy()
        closing[node] += 1
        room = self.unary.max(axis=1, keepdims=True) - self.unary
        step = (room[closing > 0] / closing[closing > 0]).min(initial=np.inf)
        pencils = np.flatnonzero(direction < 0)
        speed = direction[pencils, None] + direction.reshape(-1, self.width)[(pencils // self.width) ^ 1]
        rising = speed < 0
        return min(step, (self._rows(pencils)[rising] / speed[rising]).min(initial=np.inf))
