"""From scores at voxels to a short ranked list of points."""

import numpy as np

from vertebra_mrf.geometry.volume import Volume


def ranked_peaks(
    volume: Volume, voxels: np.ndarray, scores: np.ndarray, *, cap: int, spacing_mm: float
) -> tuple[np.ndarray, np.ndarray]:
    """Pick up to `cap` peaks among scored voxels by non-maximum suppression.

    It takes flat voxel indices, and gives (m, 3) LPS points and their positive scores, best first.

    A voxel within `spacing_mm` of a better one that was kept is suppressed. A kept one moves to the centre of
    mass of the scores next to it, so it is not bound to the grid.
    """
    if not len(voxels):
        return np.empty((0, 3)), np.empty(0)
    reach = (spacing_mm / volume.spacing_mm[::-1]).astype(int)
    cube = np.indices(2 * reach + 1).reshape(3, -1).T - reach
    ball = cube[np.linalg.norm(cube * volume.spacing_mm[::-1], axis=1) <= spacing_mm]
    kji = np.array(np.unravel_index(voxels, volume.voxels_kji.shape)).T
    local = kji - kji.min(axis=0) + reach
    shape = local.max(axis=0) + reach + 1
    strides = np.array([shape[1] * shape[2], shape[2], 1])
    index = local @ strides
    order = np.argsort(-scores, kind="stable")
    kept = order[_unsuppressed(index[order], ball @ strides, shape.prod(), cap)]

    field = np.zeros(shape.prod(), np.float32)
    field[index] = scores
    adjacent = cube[np.abs(cube).max(axis=1) <= 1]
    mass = np.minimum(field[index[kept, None] + adjacent @ strides], scores[kept, None])
    centres_kji = kji[kept] + mass @ adjacent / mass.sum(axis=1, keepdims=True)
    return volume.to_lps(centres_kji[:, ::-1]), scores[kept]


def support(points_lps: np.ndarray, scores: np.ndarray, sigma_mm: float) -> np.ndarray:
    """(n, n) what each of some scored points gets from each. A cluster gets more than a lone voxel that scores well."""
    return scores * np.exp(-((points_lps[:, None] - points_lps) ** 2).sum(axis=2) / (2 * sigma_mm**2))


def _unsuppressed(index: np.ndarray, ball: np.ndarray, size: int, cap: int) -> list[int]:
    suppressed = np.zeros(size, bool)
    kept: list[int] = []
    for rank, voxel in enumerate(index.tolist()):
        if len(kept) == cap:
            break
        if not suppressed[voxel]:
            kept.append(rank)
            suppressed[voxel + ball] = True
    return kept
