"""Finding every possible vertebra: seeds from the boosting tree, moved into place by the pose regressors."""

from dataclasses import dataclass

import numpy as np

from vertebra_mrf.anatomy.frames import rotations
from vertebra_mrf.detection.detector import Detector
from vertebra_mrf.refinement.pose_regression import Guesses, PoseRegressor
from vertebra_mrf.refinement.poses import Poses
from vertebra_mrf.spine.pyramid import Pyramid, search_grid
from vertebra_mrf.volume.grid import Volume

TURNS = rotations(np.outer(np.radians([0, 180, 90, -90]), [0, 0, 1])).round()
"""How a patient may lie relative to the header, most likely first."""

_SEEDS_PER_MM = 0.45
_SAME_PLACE = 6.0  # canonical mm
_GROWTH_ROUNDS = 8


def seeds_of(detector: Detector, coarse: Volume, turn: np.ndarray, cap: int) -> Poses:
    grid, voxels = search_grid(coarse, turn)
    points_lps, _ = detector.candidates(grid, voxels, cap=cap, spacing_mm=7, floor=0.01)
    return Poses(points_lps, np.tile(turn, (len(points_lps), 1, 1)), np.ones(len(points_lps)))


@dataclass(frozen=True, eq=False)
class Finder:
    detector: Detector
    rough: PoseRegressor
    exact: PoseRegressor

    def find(self, pyramid: Pyramid, turn: np.ndarray) -> Guesses:
        """Distinct guesses, best first. Good ones point at their neighbours, which finds what the tree missed."""
        seeds = _SEEDS_PER_MM * np.ptp(pyramid.coarse.bounds_lps[:, 2]) + 15
        guesses = self.settle(pyramid.medium, seeds_of(self.detector, pyramid.coarse, turn, int(seeds)))
        tried_lps = np.empty((0, 3))
        for _ in range(_GROWTH_ROUNDS):
            good = guesses[guesses.log_odds > 0]
            parents = good.poses[np.repeat(np.arange(len(good)), 2)]
            seeds = Poses(good.neighbours_lps.reshape(-1, 3), parents.axes, parents.sizes)
            taken_lps = np.vstack([good.poses.centres_lps, tried_lps])
            new = (_gaps_mm(seeds.centres_lps, taken_lps) > 5).all(axis=1)
            seeds = seeds[new & (pyramid.medium.depth_mm(seeds.centres_lps) > -6)]
            if not len(seeds):
                break
            tried_lps = np.vstack([tried_lps, seeds.centres_lps])
            grown = self.settle(pyramid.medium, seeds) + self.polish(pyramid.medium, seeds)
            guesses = distinct(guesses + grown)
        return guesses

    def settle(self, medium: Volume, seeds: Poses) -> Guesses:
        guesses = self.rough(medium, seeds)
        guesses = self.rough(medium, guesses[guesses.log_odds > -5].poses)
        return distinct(self.polish(medium, guesses[guesses.log_odds > -4].poses))

    def polish(self, medium: Volume, poses: Poses) -> Guesses:
        guesses = self.exact(medium, poses)
        guesses = self.exact(medium, guesses[guesses.log_odds > -7].poses)
        return guesses[(guesses.log_odds > -5) & (medium.depth_mm(guesses.poses.centres_lps) > -6)]


def distinct(guesses: Guesses) -> Guesses:
    """The best guess at each place."""
    guesses = guesses[np.argsort(-guesses.log_odds, kind="stable")]
    poses = guesses.poses
    same = _gaps_mm(poses.centres_lps, poses.centres_lps) < _SAME_PLACE * poses.sizes[:, None]
    kept: list[int] = []
    for n in range(len(guesses)):
        if not same[kept, n].any():
            kept.append(n)
    return guesses[kept]


def _gaps_mm(first_lps: np.ndarray, second_lps: np.ndarray) -> np.ndarray:
    return np.linalg.norm(first_lps[:, None] - second_lps, axis=2)
