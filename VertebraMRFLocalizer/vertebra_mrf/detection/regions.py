"""Sets of voxels for a detector to search or to learn from, as flat indices."""

from collections.abc import Sequence

import numpy as np

from vertebra_mrf.geometry.volume import Volume


def ball(volume: Volume, centres_lps: np.ndarray, radii_mm: np.ndarray | float) -> np.ndarray:
    """The voxels of an isotropic volume within a distance of a point, or of any of (n, 3) points, in rising order."""
    centres_kji = volume.to_ijk(np.reshape(centres_lps, (-1, 3)))[:, ::-1]
    radii, shape = np.reshape(radii_mm, (-1, 1)) / volume.spacing_mm[0], volume.voxels_kji.shape
    low = np.maximum(np.ceil(centres_kji - radii).min(axis=0), 0)
    high = np.minimum(np.floor(centres_kji + radii).max(axis=0) + 1, shape)
    k, j, i = (np.arange(int(first), int(stop)) for first, stop in zip(low, high, strict=True))
    k, j = k[:, None, None], j[:, None]
    centre_k, centre_j, centre_i = centres_kji.T[..., None, None, None]
    inside = (i - centre_i) ** 2 <= radii[..., None, None] ** 2 - (k - centre_k) ** 2 - (j - centre_j) ** 2
    return ((k * shape[1] + j) * shape[2] + i)[inside.any(axis=0)]


def positions_lps(volume: Volume, voxels: np.ndarray) -> np.ndarray:
    """The (n, 3) centres of some voxels."""
    return volume.to_lps(np.column_stack(np.unravel_index(voxels, volume.voxels_kji.shape)[::-1]))


def stacked_surroundings(
    volumes: Sequence[Volume], voxels: Sequence[np.ndarray], margin: int
) -> tuple[Volume, np.ndarray]:
    """The box round each volume's voxels, all in one volume, and those voxels' indices there. Borders are repeated."""
    parts = [
        (volume.voxels_kji, np.array(np.unravel_index(own, volume.voxels_kji.shape)))
        for volume, own in zip(volumes, voxels, strict=True)
        if len(own)
    ]
    if not parts:
        return volumes[0], np.empty(0, np.intp)
    lows = np.array([kji.min(axis=1) for _, kji in parts]) - margin
    sizes = np.array([kji.max(axis=1) for _, kji in parts]) + margin + 1 - lows
    sizes[:, 1:] = sizes[:, 1:].max(axis=0)
    blocks, places, start = [], [], 0
    for (block, kji), low, size in zip(parts, lows, sizes, strict=True):
        for axis in range(3):
            block = block.take(np.arange(low[axis], low[axis] + size[axis]), axis, mode="clip")
        blocks.append(block)
        places.append(start + np.ravel_multi_index(tuple(kji - low[:, None]), size))
        start += block.size
    return Volume(np.concatenate(blocks), np.eye(4)), np.concatenate(places)
