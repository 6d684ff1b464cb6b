"""The chosen vertebrae's landmarks: Max-sum picks among refined hypotheses, and regression polishes its choice."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from vertebra_mrf.anatomy.landmarks import MatchStages
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.matching.matcher import Matcher
from vertebra_mrf.methods.spine.hypotheses import Box, Hypotheses, box_round, propose, starts_at
from vertebra_mrf.methods.spine.point_regression import PointGroup, Refined, polish
from vertebra_mrf.methods.spine.problem import SpineProblem, Weights, spine_problem
from vertebra_mrf.mrf.solvers import solve
from vertebra_mrf.threads import thread_map

_PIN_REACH_MM = 25.0
_RIVAL_MM = 4.0  # a hypothesis nearer than this to the chosen one would be as right
_NO_RIVAL = 3.0


@dataclass(frozen=True, eq=False)
class Placement:
    """(n, codes, 3) points as the pose expected them, and the refined result.

    For each point, (n, codes): whether the MRF found it `absent`, the boosting tree's posterior, and the
    `margins` by which the labelling beats the best that has this point elsewhere.
    """

    expected_lps: np.ndarray
    refined: Refined
    absent: np.ndarray
    posteriors: np.ndarray
    margins: np.ndarray
    stages: tuple[MatchStages, ...]


@dataclass(frozen=True, eq=False)
class Placer:
    codes: tuple[str, ...]
    matcher: Matcher
    groups: tuple[PointGroup, ...]
    weights: Weights = field(default_factory=Weights)

    def place(
        self,
        fine: Volume,
        expected_lps: np.ndarray,
        wanted: Sequence[Sequence[str]],
        pins_lps: Mapping[str, np.ndarray],
    ) -> Placement:
        """All vertebrae at once. Pins are for a single vertebra, and draw its other points' expected places along."""
        pinned = np.tile([code in pins_lps for code in self.codes], (len(expected_lps), 1))
        if pins_lps:
            pinned_lps = np.array([pins_lps[code] for code in self.codes if code in pins_lps])
            expected_lps = drawn_to(expected_lps[0], pinned[0], pinned_lps)[None]
        free = np.array([np.isin(self.codes, codes) for codes in wanted]) & ~pinned
        boxes = thread_map(partial(box_round, fine), expected_lps)
        rows, columns = np.nonzero(pinned)
        found = starts_at(rows, columns, expected_lps[pinned])
        if free.any():
            found += propose(self.matcher, self.groups, fine, boxes, self.codes, expected_lps, free)
        return self.choose(fine, boxes, expected_lps, found, pinned)

    def choose(
        self, fine: Volume, boxes: Sequence[Box], expected_lps: np.ndarray, found: Hypotheses, pinned: np.ndarray
    ) -> Placement:
        model = self.matcher.model
        spine = spine_problem(model, self.weights, fine, boxes, self.codes, expected_lps, found, pinned)
        solution = solve(spine.problem, model.settings.solver, tolerance=model.settings.tolerance)
        points_lps, placed = expected_lps.copy(), np.zeros_like(pinned)
        posteriors, margins = np.ones(pinned.shape), np.full(pinned.shape, _NO_RIVAL)
        changes = spine.local_qualities(solution.labels)
        for node, labels, label, change in zip(spine.nodes, spine.labels, solution.labels, changes, strict=True):
            if label < len(labels):
                placed[node], points_lps[node] = True, found.points_lps[labels[label]]
                posteriors[node] = found.posteriors[labels[label]]
                rivals = np.append(
                    np.linalg.norm(found.points_lps[labels] - points_lps[node], axis=1) > _RIVAL_MM, True
                )
                margins[node] = np.clip(-change[rivals].max(), 0, _NO_RIVAL)
        stages = tuple(
            MatchStages(
                {
                    self.codes[c]: found.points_lps[own]
                    for (r, c), own in zip(spine.nodes, spine.labels, strict=True)
                    if r == row
                },
                {self.codes[column]: points_lps[row, column] for column in np.flatnonzero(placed[row])},
                self._edges_within(spine, row),
                solution.quality,
                solution.bound,
                solution.decided,
            )
            for row in range(len(boxes))
        )
        refined = polish(self.groups, fine, points_lps, placed & ~pinned)
        return Placement(expected_lps, refined, ~placed, posteriors, margins, stages)

    def _edges_within(self, spine: SpineProblem, row: int) -> tuple[tuple[str, str], ...]:
        ends = ((spine.nodes[t], spine.nodes[u]) for t, u in spine.problem.edges)
        return tuple((self.codes[a[1]], self.codes[b[1]]) for a, b in ends if a[0] == b[0] == row)


def drawn_to(points_lps: np.ndarray, pinned: np.ndarray, pinned_lps: np.ndarray) -> np.ndarray:
    """(codes, 3) points with the `pinned` ones moved, and the others following the more, the nearer they lie."""
    kernel = np.exp(-np.linalg.norm(points_lps[:, None] - points_lps[pinned], axis=2) / _PIN_REACH_MM)
    moved_lps = points_lps + kernel @ np.linalg.lstsq(kernel[pinned], pinned_lps - points_lps[pinned])[0]
    moved_lps[pinned] = pinned_lps
    return moved_lps
