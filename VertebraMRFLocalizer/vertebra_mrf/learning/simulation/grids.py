"""The voxel order that the simulator works in, and label maps on other grids."""

import numpy as np
from scipy import ndimage
from scipy.optimize import linear_sum_assignment

from vertebra_mrf.geometry.volume import Volume


def upright(volume: Volume) -> Volume:
    """A view of the same voxels in which i, j and k run as nearly as they can to the left, the back and the head."""
    directions = volume.ijk_to_lps[:3, :3] / volume.spacing_mm
    order = linear_sum_assignment(-np.abs(directions))[1]
    voxels = volume.voxels_kji.transpose(2 - order[::-1])
    ijk_to_lps = volume.ijk_to_lps[:, [*order, 3]].astype(float)
    for axis in np.flatnonzero(np.diag(ijk_to_lps) < 0).tolist():
        voxels = np.flip(voxels, 2 - axis)
        ijk_to_lps[:, 3] += ijk_to_lps[:, axis] * (voxels.shape[2 - axis] - 1)
        ijk_to_lps[:, axis] *= -1
    return Volume(voxels, ijk_to_lps)


def labels_on(grid: Volume, mask: Volume | None) -> Volume | None:
    """The nearest label at each voxel of `grid`."""
    if mask is None:
        return None
    shape = grid.voxels_kji.shape
    if mask.voxels_kji.shape == shape and np.allclose(mask.ijk_to_lps, grid.ijk_to_lps, atol=1e-3):
        return Volume(np.ascontiguousarray(mask.voxels_kji), grid.ijk_to_lps)
    kji = [2, 1, 0, 3]
    matrix = (mask.lps_to_ijk @ grid.ijk_to_lps)[np.ix_(kji, kji)]
    labels = ndimage.affine_transform(mask.voxels_kji, matrix, output_shape=shape, order=0, mode="grid-constant")
    return Volume(labels, grid.ijk_to_lps)


def interpolation_matrix(size: int, nodes: int) -> np.ndarray:
    """(size, nodes) linear weights of evenly spread nodes, the outer two of which lie on the outer voxels."""
    places = np.linspace(0, nodes - 1, size)
    return np.maximum(0, 1 - np.abs(places[:, None] - np.arange(nodes))).astype(np.float32)


def enlarged(coarse_kji: np.ndarray, shape_kji: tuple[int, ...]) -> np.ndarray:
    """Linear interpolation of a smooth field, far faster than `ndimage.zoom`."""
    along_k, along_j, along_i = map(interpolation_matrix, shape_kji, coarse_kji.shape)
    return along_j @ (np.tensordot(along_k, coarse_kji.astype(np.float32), 1) @ along_i.T)
