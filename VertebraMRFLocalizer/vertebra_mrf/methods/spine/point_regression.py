"""Moving single landmarks into place, below the voxel size, from the image round each."""

from dataclasses import dataclass

import numpy as np

from vertebra_mrf.anatomy.poses import poses_of
from vertebra_mrf.geometry.pose import Pose
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.learning.network import Network
from vertebra_mrf.learning.patches import Patch

OUTPUT_UNIT_MM = 3.0
CODE_SIGNAL = 4.0
"""Height of the one-hot input that tells a shared network which landmark it is looking at."""

_TETRAHEDRON = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]], float)


@dataclass(frozen=True, eq=False)
class PointRegressor:
    """The network gives the canonical offset to the landmark, and the logarithm of its own expected error."""

    patch: Patch
    network: Network


@dataclass(frozen=True, eq=False)
class PointGroup:
    """Landmarks that look alike once `flips` (members, 3) have turned them the same way, and so share regressors.

    `symmetric` ones lie on the midline, where a mirror image is a second opinion.
    """

    members: tuple[int, ...]
    flips: np.ndarray
    symmetric: bool
    wide: PointRegressor
    narrow: PointRegressor

    def votes(
        self, regressor: PointRegressor, volume: Volume, poses: Pose, points_lps: np.ndarray, probes_mm: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """(n, members, votes, 3) positions and their expected errors in mm, from patches at `probes_mm` round each."""
        axes = poses.scaled_axes[:, None] * self.flips[:, None, :]
        starts_lps = points_lps[:, self.members, None] + probes_mm @ axes.swapaxes(2, 3)
        shape = starts_lps.shape[:3]
        inputs = regressor.patch.read(volume, starts_lps.reshape(-1, 3), np.repeat(axes, shape[2], 1).reshape(-1, 3, 3))
        codes = np.tile(np.repeat(CODE_SIGNAL * np.eye(shape[1], dtype=np.float32), shape[2], 0), (shape[0], 1))
        outputs = regressor.network(np.hstack([inputs, codes]))
        if self.symmetric:
            outputs = (
                outputs + regressor.network(np.hstack([regressor.patch.mirror(inputs), codes])) * (-1, 1, 1, 1)
            ) / 2
        outputs = outputs.reshape(*shape, 4)
        errors_mm = OUTPUT_UNIT_MM * np.exp(outputs[..., 3].clip(-4, 3)) * poses.scale[:, None, None]
        return starts_lps + OUTPUT_UNIT_MM * outputs[..., :3] @ axes.swapaxes(2, 3), errors_mm


@dataclass(frozen=True, eq=False)
class Refined:
    """(n, codes, 3) points, each with the error that the regressors expect and the scatter of their votes."""

    points_lps: np.ndarray
    expected_mm: np.ndarray
    scatter_mm: np.ndarray


def refine_points(groups: tuple[PointGroup, ...], volume: Volume, starts_lps: np.ndarray, fixed: np.ndarray) -> Refined:
    """From (starts, n, codes, 3) rival starting points; those where (n, codes) `fixed` stay at the first.

    Each round is a mean of votes weighted by their precision, so the start that the image supports wins.
    """
    points_lps = starts_lps[0].copy()
    expected_mm, scatter_mm = np.zeros((2, *fixed.shape))
    rounds = ((starts_lps, np.zeros((1, 3)), False), ([points_lps], 1.2 * _TETRAHEDRON[:3], False),
              ([points_lps], -0.8 * _TETRAHEDRON[:2], True), ([points_lps], 0.6 * _TETRAHEDRON, True))  # fmt: skip
    for origins_lps, probes_mm, last_rounds in rounds:
        poses = poses_of(points_lps)
        for group in groups:
            regressors = (group.wide, group.narrow) if last_rounds else (group.wide,)
            cast = [group.votes(r, volume, poses, origin, probes_mm) for r in regressors for origin in origins_lps]
            votes_lps, errors_mm = (np.concatenate(parts, axis=2) for parts in zip(*cast, strict=True))
            weights = errors_mm ** (-1.0 if last_rounds else -3.0)
            weights /= weights.sum(axis=2, keepdims=True)
            mean_lps = (weights[..., None] * votes_lps).sum(axis=2)
            members = list(group.members)
            points_lps[:, members] = np.where(fixed[:, members, None], points_lps[:, members], mean_lps)
            expected_mm[:, members] = errors_mm.mean(axis=2)
            scatter_mm[:, members] = np.linalg.norm(votes_lps - mean_lps[:, :, None], axis=3).mean(axis=2)
    return Refined(points_lps, expected_mm, scatter_mm)
