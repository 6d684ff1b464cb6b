"""Sets of voxels for a detector to search or to learn from, as flat indices."""

import numpy as np

from vertebra_mrf.geometry.volume import Volume


def ball(volume: Volume, centre_lps: np.ndarray, radius_mm: float) -> np.ndarray:
    """The voxels of an isotropic volume within a distance of a point, in rising order."""
    centre_kji, radius = volume.to_ijk(centre_lps)[::-1], radius_mm / volume.spacing_mm[0]
    shape = volume.voxels_kji.shape
    low, high = np.maximum(np.ceil(centre_kji - radius), 0), np.minimum(centre_kji + radius, np.array(shape) - 1)
    k, j, i = (np.arange(int(first), int(np.floor(last)) + 1) for first, last in zip(low, high, strict=True))
    k, j = k[:, None, None], j[:, None]
    inside = (k - centre_kji[0]) ** 2 + (j - centre_kji[1]) ** 2 + (i - centre_kji[2]) ** 2 <= radius**2
    return ((k * shape[1] + j) * shape[2] + i)[inside]


def positions_lps(volume: Volume, voxels: np.ndarray) -> np.ndarray:
    """The (n, 3) centres of some voxels."""
    return volume.to_lps(np.column_stack(np.unravel_index(voxels, volume.voxels_kji.shape)[::-1]))
