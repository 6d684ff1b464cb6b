"""Whether a point lies on bone, and whether bone joins a tip to its arch."""

import numpy as np

from vertebra_mrf.anatomy.codes import rows_of
from vertebra_mrf.anatomy.poses import poses_of
from vertebra_mrf.geometry.sampling import sample
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.learning.activations import sigmoid

_CROSS_MM = np.vstack([np.zeros(3), 2 * np.eye(3), -2 * np.eye(3)])
_SHELL_MM = 4.0 * (np.indices((5, 5, 5)).reshape(3, -1).T - 2)
_BALL_MM = _SHELL_MM[np.linalg.norm(_SHELL_MM, axis=1) <= 8] / 2
_BONE_HU, _BONE_SPREAD_HU = 130, 30
_METAL_HU, _METAL_SPREAD_HU = 1700, 100
_CANAL_DEPTH = 14.0  # canonical mm from the back wall to the arch
_ALONG_PROCESS = np.linspace(0.1, 0.5, 6)  # from the tip; a straight line leaves the bone nearer the canal


def off_bone(fine: Volume, points_lps: np.ndarray) -> np.ndarray:
    """Near 1 for (..., 3) points with no bone within 2 mm, and near 0 for the others."""
    return sigmoid((_BONE_HU - _brightest_hu(fine, points_lps, _CROSS_MM)) / _BONE_SPREAD_HU)


def far_from_bone(fine: Volume, points_lps: np.ndarray) -> np.ndarray:
    """Whether (..., 3) points have no bone within 4 mm."""
    return _brightest_hu(fine, points_lps, _BALL_MM) < _BONE_HU


def near_metal(fine: Volume, points_lps: np.ndarray) -> np.ndarray:
    return sigmoid((_brightest_hu(fine, points_lps, _SHELL_MM) - _METAL_HU) / _METAL_SPREAD_HU)


def arches_of(points_lps: np.ndarray) -> np.ndarray:
    """(n, 3) places behind the canal, from which the processes of (n, codes, 3) vertebrae start."""
    back_walls_lps = points_lps[:, rows_of("PS", "PI")].mean(axis=1)
    return back_walls_lps + _CANAL_DEPTH * poses_of(points_lps).scaled_axes[:, :, 1]


def off_arch(fine: Volume, tips_lps: np.ndarray, arches_lps: np.ndarray) -> np.ndarray:
    """The share of the way from each of (n, 3) tips towards its arch that leads through soft tissue."""
    return off_bone(fine, tips_lps[:, None] + _ALONG_PROCESS[:, None] * (arches_lps - tips_lps)[:, None]).mean(axis=1)


def _brightest_hu(fine: Volume, points_lps: np.ndarray, offsets_mm: np.ndarray) -> np.ndarray:
    return sample(fine, points_lps[..., None, :] + offsets_mm).max(axis=-1)
