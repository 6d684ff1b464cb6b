"""The exact Max-sum solver: lower the dual bound (thesis 3.2.2.1), then close the gap by branch and bound.

Branches are explored many at a time, as rows of an array. If there are too many, the best are followed to find a good
labelling, which lets the dual forbid more labels. When that stops helping, one node's labels are split in two.
"""

import numpy as np

from vertebra_mrf.mrf.dual import Dual
from vertebra_mrf.mrf.problem import Problem, Solution

_WIDTHS = (48, 192, 768)  # branches followed at once, in the first, second and later rounds
_PRECISION = 1e-10  # a labelling must be better by this share to count as better
_STALLED = 0.8  # a round that leaves this share of the gap and of the labels has not helped


def solve_maxsum(problem: Problem) -> Solution:
    """Find the best labelling, whose quality is also the bound. That is `-inf` if every labelling is forbidden."""
    order = _search_order(problem)
    labels, quality, floor = (0,) * len(order), -np.inf, -np.inf
    pending = [(Dual.of(problem, order), 0)]
    while pending:
        dual, rounds = pending.pop()
        gap = dual.bound - floor if floor > -np.inf else np.inf
        if rounds:
            dual.sweep(floor, towards_first=False)
        if dual.bound > floor:
            dual.sweep(floor, towards_first=True)
        if dual.bound <= floor:
            continue
        found, unexplored = _explore(dual, floor, _WIDTHS[min(rounds, len(_WIDTHS) - 1)])
        if found is not None:
            labels = tuple(label for _, label in sorted(zip(order, found, strict=True)))
            quality = problem.quality(labels)
            floor = quality + _PRECISION * max(abs(quality), abs(dual.bound))
        if unexplored > floor:
            pending += [
                (part, rounds + 1) for part in _what_remains(dual, rounds, dual.bound - floor >= _STALLED * gap)
            ]
    return Solution(labels, quality, quality)


def _search_order(problem: Problem) -> list[int]:
    """Next is always the node most tied to those before it, so that bad branches fail early."""
    neighbours: list[list[int]] = [[] for _ in problem.unary]
    for t, u in problem.edges:
        neighbours[t].append(u)
        neighbours[u].append(t)
    ties = dict.fromkeys(range(len(neighbours)), 0)
    order = []
    while ties:
        order.append(max(ties, key=lambda t: (ties[t], len(neighbours[t]), -len(problem.unary[t]))))
        del ties[order[-1]]
        for u in neighbours[order[-1]]:
            if u in ties:
                ties[u] += 1
    return order


def _explore(dual: Dual, floor: float, width: int) -> tuple[list[int] | None, float]:
    """Label the nodes in order, keeping the `width` branches of highest bound.

    Returns the best labelling above `floor`, if one was reached, and the highest bound among the branches left out.
    """
    bounds, unexplored = np.array([dual.bound]), -np.inf
    # Per branch, what each label of a node would cost given the nodes labelled so far, and the least such cost.
    open_nodes: dict[int, tuple[np.ndarray, np.ndarray]] = {}
    steps = []
    for t, links in enumerate(dual.links):
        losses, least = open_nodes.pop(t, (dual.rest[t], 0.0))
        children = ((bounds - least)[:, None] + losses).ravel()
        chosen = (children > floor).nonzero()[0]
        if len(chosen) > width:
            ranked = chosen[np.argpartition(children[chosen], -width - 1)]
            chosen, unexplored = ranked[-width:], max(unexplored, float(children[ranked[-width - 1]]))
        if not len(chosen):
            return None, unexplored
        parents, own = np.divmod(chosen, len(dual.rest[t]))
        steps.append((parents, own))
        bounds = children[chosen]
        open_nodes = {u: (rows.take(parents, axis=0), best[parents]) for u, (rows, best) in open_nodes.items()}
        for link in links:
            if (u := link.neighbour) > t:
                before, least = open_nodes.get(u, (dual.rest[u], 0.0))
                losses = link.table[own] + dual.opposite(link).given
                losses -= link.gathered[own, None]
                losses += before
                best = losses.max(axis=1)
                bounds = bounds - least + best
                open_nodes[u] = losses, np.where(best > -np.inf, best, 0.0)
    branch, found = int(bounds.argmax()), []
    for (parents, own), labels in zip(reversed(steps), reversed(dual.labels), strict=True):
        found.append(int(labels[own[branch]]))
        branch = parents[branch]
    return found[::-1], unexplored


def _what_remains(dual: Dual, rounds: int, gap_stalled: bool) -> list[Dual]:
    """The problem without its forbidden labels; in two parts, the likelier last, if more sweeps would not help."""
    alive = dual.alive()
    share_alive = sum(map(len, alive)) / sum(map(len, dual.labels))
    if rounds < len(_WIDTHS) - 1 or not gap_stalled or share_alive < _STALLED:
        return [dual.restricted(alive) if share_alive < _STALLED else dual]
    t = next(t for t, labels in enumerate(alive) if len(labels) > 1)
    ranked = alive[t][np.argsort(dual.beliefs[t][alive[t]], kind="stable")]
    return [dual.restricted([*alive[:t], half, *alive[t + 1 :]]) for half in np.array_split(ranked, 2)]
