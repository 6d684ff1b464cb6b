"""The Max-sum problem over the landmarks of a whole spine.

A node is one landmark of one vertebra. Its labels are its hypotheses, and last "missing". Inside a vertebra the
qualities are the sparse appearance model's. Costs are in its unit, in which 1 is a middling candidate.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from vertebra_mrf.anatomy.codes import CORNERS, WALLS, are_corners
from vertebra_mrf.anatomy.poses import poses_of
from vertebra_mrf.geometry.frames import unit
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.learning.activations import sigmoid
from vertebra_mrf.matching.examples import Candidates
from vertebra_mrf.matching.sparse_model import SparseModel, Target
from vertebra_mrf.methods.spine.bone import arches_of, off_arch, off_bone
from vertebra_mrf.methods.spine.hypotheses import Box, Hypotheses
from vertebra_mrf.mrf.problem import Problem

Node = tuple[int, int]
"""A vertebra's row and a landmark's column."""

_FACING = (("PI", "PS"), ("AI", "AS"))  # across a disc
_LEAST_WALL_MM, _LEAST_DISC_MM = 2.0, 0.3
_SHARED_SHARE = 0.25  # of the way between two centres: nearer than this, two points are one


@dataclass(frozen=True)
class Weights:
    """Of the terms that the sparse model lacks. `Testing/benchmarks/ablation.py` shows what each adds."""

    regressor: float = 1.7
    off_bone: float = 0.5
    off_arch: float = 0.8
    within_vertebra: float = 2.5
    between_vertebrae: float = 2.5
    missing_tip: float = 3.2


@dataclass(frozen=True, eq=False)
class SpineProblem:
    """`labels[n]` are the hypotheses of `nodes[n]`, by their places."""

    problem: Problem
    nodes: tuple[Node, ...]
    labels: tuple[np.ndarray, ...]

    def local_qualities(self, chosen: Sequence[int]) -> list[np.ndarray]:
        """For each node and label, how the quality changes if that node alone takes that label."""
        tables = [table.astype(float) for table in self.problem.unary]
        for (t, u), table in zip(self.problem.edges, self.problem.pairwise, strict=True):
            tables[t] += table[:, chosen[u]]
            tables[u] += table[chosen[t]]
        return [table - table[label] for table, label in zip(tables, chosen, strict=True)]


def spine_problem(
    model: SparseModel,
    weights: Weights,
    fine: Volume,
    boxes: Sequence[Box],
    codes: tuple[str, ...],
    expected_lps: np.ndarray,
    found: Hypotheses,
    pinned: np.ndarray,
) -> SpineProblem:
    """For vertebrae from head to foot. A point that is (n, codes) `pinned` has one hypothesis and cannot be missing."""
    nodes = tuple(dict.fromkeys(zip(found.rows.tolist(), found.columns.tolist(), strict=True)))
    labels, place = tuple(found.of(*node) for node in nodes), {node: n for n, node in enumerate(nodes)}
    is_tip = ~are_corners(codes)[found.columns]
    costs = weights.regressor * np.log(found.expected_mm) + weights.off_bone * is_tip * off_bone(fine, found.points_lps)
    # The way from a transverse tip to the arch is too crooked to follow in a straight line.
    spinous = np.array(codes)[found.columns] == "SP"
    arches_lps = arches_of(expected_lps)[found.rows[spinous]]
    costs[spinous] += weights.off_arch * off_arch(fine, found.points_lps[spinous], arches_lps)

    unary: list[np.ndarray] = [np.empty(0)] * len(nodes)
    tables: dict[tuple[int, int], np.ndarray] = {}
    for row, box in enumerate(boxes):
        own = {codes[column]: place[row, column] for column in range(len(codes)) if (row, column) in place}
        candidates = {
            code: Candidates(box.pose.to_canonical(found.points_lps[labels[n]]), found.posteriors[labels[n]])
            for code, n in own.items()
        }
        pins = frozenset(code for code, n in own.items() if pinned[nodes[n]])
        target = Target(
            box.volume, candidates, dict(zip(codes, box.pose.to_canonical(expected_lps[row]), strict=True)), pins
        )
        for (code, n), qualities in zip(own.items(), model.label_qualities(target), strict=True):
            missing = np.inf if code in CORNERS or code in pins else weights.missing_tip * model.settings.missing_cost
            unary[n] = np.append(qualities[:-1] - costs[labels[n]], -missing)
        numbers = list(own.values())
        tables |= {(numbers[t], numbers[u]): table for (t, u), table in zip(*model.edge_qualities(target), strict=True)}

    for upper, lower, up_lps, least_mm, weight in _orderings(codes, expected_lps, weights):
        if upper in place and lower in place and weight:
            t, u = place[upper], place[lower]
            heights_mm = (found.points_lps[labels[t], None] - found.points_lps[labels[u]]) @ up_lps
            table = np.pad(-weight * sigmoid((least_mm - heights_mm) * 2), ((0, 1), (0, 1)))
            tables[t, u] = table + tables.pop((t, u), 0) + np.transpose(tables.pop((u, t), 0))
    return SpineProblem(Problem(tuple(unary), tuple(tables), tuple(tables.values())), nodes, labels)


def _orderings(
    codes: tuple[str, ...], expected_lps: np.ndarray, weights: Weights
) -> Iterator[tuple[Node, Node, np.ndarray, float, float]]:
    """Pairs of which the first lies above the second by some least height, and the cost if it does not.

    A body may collapse, but not to nothing. Two vertebrae share no corner and no process, and do not overlap.
    """
    poses, column = poses_of(expected_lps), codes.index
    for row, axes in enumerate(poses.axes):
        for top, bottom in WALLS:
            yield (row, column(top)), (row, column(bottom)), axes[:, 2], _LEAST_WALL_MM, weights.within_vertebra
    between = weights.between_vertebrae
    for row, stride_mm in enumerate(-np.diff(poses.centre_lps, axis=0)):
        up_lps = unit(poses.axes[row : row + 2, :, 2].sum(axis=0))
        for above, below in _FACING:
            yield (row, column(above)), (row + 1, column(below)), up_lps, _LEAST_DISC_MM, between
        for n in range(len(codes)):
            yield (row, n), (row + 1, n), up_lps, _SHARED_SHARE * float(np.linalg.norm(stride_mm)), between
