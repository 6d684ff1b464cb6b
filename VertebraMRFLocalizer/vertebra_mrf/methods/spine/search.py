"""Finding every possible vertebra: seeds from the boosting tree, moved into place by the pose regressors."""

from dataclasses import dataclass, replace

import numpy as np

from vertebra_mrf.detection.detector import Detector
from vertebra_mrf.detection.tree import pruned
from vertebra_mrf.geometry.frames import rotations
from vertebra_mrf.geometry.pose import Pose
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.methods.spine.grids import search_grid
from vertebra_mrf.methods.spine.pose_regression import Guesses, PoseRegressor

TURNS = rotations(np.outer(np.radians([0, 180, 90, -90]), [0, 0, 1])).round()
"""How a patient may lie relative to the header, most likely first."""

_SEEDS_PER_MM = 0.45
_SAME_PLACE = 6.0  # canonical mm
_SHARING_LOG_ODDS = 4.0  # a guess that is so much less likely than the best at its place counts 1 / e
_GROWTH_ROUNDS = 8
_FEWEST_SEEDS, _SEED_SPACING_MM, _SEED_POSTERIOR = 15, 7.0, 0.01
_LEAST_PRIOR = 0.05  # the weakest seed of a scan has a posterior of about 0.2
_NEW_PLACE_MM = 5.0
_OUTSIDE_MM = 6.0  # a body centred this far outside the scan still shows
# The log odds that a guess needs to go on, after each of the two rough and the two exact regressions.
_ROUGH_LOG_ODDS, _EXACT_LOG_ODDS = (-5.0, -4.0), (-7.0, -5.0)


def seeds_of(detector: Detector, coarse: Volume, turn: np.ndarray, cap: int, *, sparse: bool = False) -> Pose:
    """`sparse` tries a quarter of the voxels, and the likelier branches. A body's centre covers several voxels."""
    grid, voxels = search_grid(coarse, turn)
    if sparse:
        k, j, i = np.unravel_index(voxels, grid.voxels_kji.shape)
        voxels = voxels[((k ^ j) | (k ^ i)) & 1 == 0]  # a body-centred lattice, which leaves the smallest holes
        detector = replace(detector, nodes=pruned(detector.nodes, _LEAST_PRIOR))
    points_lps, _ = detector.candidates(grid, voxels, cap=cap, spacing_mm=_SEED_SPACING_MM, floor=_SEED_POSTERIOR)
    return Pose(points_lps, np.tile(turn, (len(points_lps), 1, 1)), np.ones(len(points_lps)))


@dataclass(frozen=True, eq=False)
class Finder:
    detector: Detector
    rough: PoseRegressor
    exact: PoseRegressor

    def find(self, medium: Volume, coarse: Volume, turn: np.ndarray) -> Guesses:
        """Distinct guesses, best first. Good ones point at their neighbours, which finds what the tree missed."""
        seeds = _SEEDS_PER_MM * np.ptp(coarse.bounds_lps[:, 2]) + _FEWEST_SEEDS
        guesses = self.settle(medium, seeds_of(self.detector, coarse, turn, int(seeds), sparse=True))
        tried_lps = np.empty((0, 3))
        for _ in range(_GROWTH_ROUNDS):
            good = guesses[guesses.log_odds > 0]
            parents = good.poses[np.repeat(np.arange(len(good)), 2)]
            seeds = Pose(good.neighbours_lps.reshape(-1, 3), parents.axes, parents.scale)
            taken_lps = np.vstack([good.poses.centre_lps, tried_lps])
            new = (_gaps_mm(seeds.centre_lps, taken_lps) > _NEW_PLACE_MM).all(axis=1)
            seeds = seeds[new & (medium.depth_mm(seeds.centre_lps) > -_OUTSIDE_MM)]
            if not len(seeds):
                break
            tried_lps = np.vstack([tried_lps, seeds.centre_lps])
            grown = self.settle(medium, seeds) + self.polish(medium, seeds)
            guesses = distinct(guesses + grown)
        return guesses

    def settle(self, medium: Volume, seeds: Pose) -> Guesses:
        guesses = self.rough(medium, seeds)
        guesses = self.rough(medium, guesses[guesses.log_odds > _ROUGH_LOG_ODDS[0]].poses)
        return distinct(self.polish(medium, guesses[guesses.log_odds > _ROUGH_LOG_ODDS[1]].poses))

    def polish(self, medium: Volume, poses: Pose) -> Guesses:
        guesses = self.exact(medium, poses)
        guesses = self.exact(medium, guesses[guesses.log_odds > _EXACT_LOG_ODDS[0]].poses)
        return guesses[
            (guesses.log_odds > _EXACT_LOG_ODDS[1]) & (medium.depth_mm(guesses.poses.centre_lps) > -_OUTSIDE_MM)
        ]


def distinct(guesses: Guesses) -> Guesses:
    """One guess for each place: the mean of those there, which hardly depends on the seeds that they came from."""
    guesses = guesses[np.argsort(-guesses.log_odds, kind="stable")]
    poses = guesses.poses
    same = _gaps_mm(poses.centre_lps, poses.centre_lps) < _SAME_PLACE * poses.scale[:, None]
    kept: list[int] = []
    for n in range(len(guesses)):
        if not same[kept, n].any():
            kept.append(n)
    weights = same[kept] * np.exp(np.minimum(guesses.log_odds - guesses.log_odds[kept, None], 0) / _SHARING_LOG_ODDS)
    weights /= weights.sum(axis=1, keepdims=True)
    points_lps, neighbours_lps = (np.tensordot(weights, own, 1) for own in (guesses.points_lps, guesses.neighbours_lps))
    return Guesses(guesses.log_odds[kept], points_lps, neighbours_lps)


def _gaps_mm(first_lps: np.ndarray, second_lps: np.ndarray) -> np.ndarray:
    return np.linalg.norm(first_lps[:, None] - second_lps, axis=2)
