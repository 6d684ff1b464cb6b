"""The upper bound of a Max-sum problem (eq. 3.13), lowered by equivalent transformations (eq. 3.12).

The schedule is Kolmogorov's sequential reweighted message passing: a node gathers the best of each pencil from the
edges behind it and hands its qualities on to the edges ahead. The tables are never rewritten; only the amounts moved.
"""

from dataclasses import dataclass

import numpy as np

from vertebra_mrf.mrf.problem import Problem

_LOWEST = -1e300  # stands for -inf where it is subtracted from -inf


@dataclass(eq=False, slots=True)
class Link:
    """One end of an edge. `table` is (own labels, the neighbour's labels); `gathered` and `given` are per own label."""

    neighbour: int
    table: np.ndarray
    gathered: np.ndarray
    given: np.ndarray
    back: int  # place of the other end among the neighbour's links


class Dual:
    """An equivalent form of a problem, restricted to the labels `labels[t]`. Nodes are numbered in search order.

    After a sweep towards node 0, a labelling's quality is `bound`, plus `rest[t]` of each node, plus for each edge
    `table + given (of the later node) - gathered (of the earlier node)`. None of these terms is positive.
    """

    def __init__(self, unary: list[np.ndarray], links: list[list[Link]], labels: list[np.ndarray]) -> None:
        self.unary, self.links, self.labels = unary, links, labels
        self.heights = [np.inf] * len(unary)
        self.beliefs = list(unary)
        self.rest = list(unary)

    @classmethod
    def of(cls, problem: Problem, order: list[int]) -> "Dual":
        place = {node: index for index, node in enumerate(order)}
        unary = [np.array(problem.unary[node], float) for node in order]
        zeros = [np.zeros(len(q)) for q in unary]
        links: list[list[Link]] = [[] for _ in order]
        for (first, second), table in zip(problem.edges, problem.pairwise, strict=True):
            t, u = place[first], place[second]
            links[t].append(Link(u, table, zeros[t], zeros[t], len(links[u])))
            links[u].append(Link(t, table.T, zeros[u], zeros[u], len(links[t]) - 1))
        return cls(unary, links, [np.arange(len(q)) for q in unary])

    @property
    def bound(self) -> float:
        return -np.inf if -np.inf in self.heights else sum(self.heights)

    def opposite(self, link: Link) -> Link:
        return self.links[link.neighbour][link.back]

    def sweep(self, floor: float, *, towards_first: bool) -> None:
        """Lower the bound once at each node, and forbid the labels that cannot beat `floor`."""
        nodes = range(len(self.unary))
        for t in reversed(nodes) if towards_first else nodes:
            belief, ahead = self.unary[t], []
            for link in self.links[t]:
                if (link.neighbour < t) == towards_first:
                    ahead.append(link)
                else:
                    link.gathered = (link.table + self.opposite(link).given).max(axis=1)
                belief = belief + link.gathered
            self.heights[t] = height = float(belief.max())
            if self.bound <= floor:
                return
            belief = belief - height
            if floor - self.bound > -np.inf:
                hopeless = belief <= floor - self.bound
                belief[hopeless] = self.unary[t][hopeless] = -np.inf
            self.beliefs[t] = belief
            shares = max(len(ahead), len(self.links[t]) - len(ahead), 1)
            share = belief / shares
            for link in ahead:
                link.given = share - np.maximum(link.gathered, _LOWEST)
            kept = shares - len(ahead)
            self.rest[t] = share * kept if kept else np.where(belief > -np.inf, 0.0, -np.inf)

    def alive(self) -> list[np.ndarray]:
        """Indices of the labels that are not forbidden, per node."""
        return [np.flatnonzero(belief > -np.inf) for belief in self.beliefs]

    def restricted(self, kept: list[np.ndarray]) -> "Dual":
        """The same transformation on fewer labels. Its bound starts from this one's."""
        links = [
            [Link(link.neighbour, link.table, link.gathered[own], link.given[own], link.back) for link in ends]
            for ends, own in zip(self.links, kept, strict=True)
        ]
        for t, ends in enumerate(links):
            for link in ends:
                if link.neighbour > t:
                    link.table = link.table[kept[t]].take(kept[link.neighbour], axis=1)
                    links[link.neighbour][link.back].table = link.table.T
        unary, labels = ([q[own] for q, own in zip(rows, kept, strict=True)] for rows in (self.unary, self.labels))
        dual = Dual(unary, links, labels)
        dual.heights = list(self.heights)
        return dual
