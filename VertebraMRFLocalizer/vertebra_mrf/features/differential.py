"""Sobel gradients (eq. 3.16), the Hessian (eq. 3.17) and Kindlmann's principal curvatures, at chosen voxels only."""

from functools import reduce

import numpy as np

from vertebra_mrf.geometry.volume import Volume

_CHUNK_VOXELS = 4096  # the 27 neighbours of each stay in the processor's cache
_CENTRE = 13  # of the 27
_FLAT = 1e-6  # a weaker gradient has no direction


def _stencils() -> np.ndarray:
    """(12, 27) weights on a voxel's neighbours: the gradient along i, j, k and then the Hessian, row by row."""
    by_order = np.array([[0.25, 0.5, 0.25], [-0.5, 0.0, 0.5], [1.0, -2.0, 1.0]])
    first = np.eye(3, dtype=int)
    orders_ijk = [*first, *(a + b for a in first for b in first)]
    return np.array([reduce(np.kron, by_order[orders[::-1]]) for orders in orders_ijk], np.float32)


_STENCILS = _stencils()
_STEPS = np.array([-1, 0, 1])[:, None]


def nearest_voxels(volume: Volume, points_lps: np.ndarray) -> np.ndarray:
    """Flat indices of the voxels nearest to (..., 3) points."""
    i, j, k = np.moveaxis(np.rint(volume.to_ijk(points_lps)).astype(np.intp), -1, 0)
    return np.asarray(np.ravel_multi_index((k, j, i), volume.voxels_kji.shape, mode="clip"))


def derivatives_at(volume: Volume, flat_index: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Differentiate a volume twice at some voxels.

    The (n, 3) gradient and (n, 3, 3) Hessian in LPS, per millimetre. Border voxels are repeated outwards.
    """
    flat = np.ascontiguousarray(volume.voxels_kji).reshape(-1)
    shape = volume.voxels_kji.shape
    per_mm = volume.lps_to_ijk[:3, :3].T
    hessian_per_mm = (per_mm[:, None, :, None] * per_mm[None, :, None, :]).reshape(9, 9)
    stencils = np.vstack([per_mm @ _STENCILS[:3], hessian_per_mm @ _STENCILS[3:]]).astype(np.float32)
    last = np.array(shape)[:, None, None] - 1
    strides = np.array([shape[1] * shape[2], shape[2], 1])[:, None, None]
    values = np.empty((12, len(flat_index)), np.float32)
    for start in range(0, len(flat_index), _CHUNK_VOXELS):
        chunk = slice(start, start + _CHUNK_VOXELS)
        kji = np.array(np.unravel_index(flat_index[chunk], shape))[:, None] + _STEPS
        k, j, i = np.minimum(np.maximum(kji, 0), last) * strides
        neighbours = flat.take((k[:, None] + j)[:, :, None] + i).reshape(27, -1).astype(np.float32, copy=False)
        values[:, chunk] = stencils @ (neighbours - neighbours[_CENTRE])  # so that an even region gives exactly 0
    return values[:3].T, values[3:].reshape(3, 3, -1).transpose(2, 0, 1)


def gradients_at(volume: Volume, points_lps: np.ndarray) -> np.ndarray:
    """The Sobel gradient at the voxel nearest to each of (..., 3) points."""
    return derivatives_at(volume, nearest_voxels(volume, points_lps).reshape(-1))[0].reshape(np.shape(points_lps))


def principal_curvatures(gradient: np.ndarray, hessian: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Curvatures k1 >= k2 of the surface of equal value, per millimetre, from (n, 3) and (n, 3, 3) derivatives.

    A bright ball of radius r has 1 / r. Both are 0 where there is no gradient. They are the eigenvalues of
    Kindlmann's -PHP / |g|, where P projects on the tangent plane, found from its trace and Frobenius norm.
    """
    g, h = gradient.T, hessian.transpose(1, 2, 0)
    magnitude = np.sqrt((g * g).sum(axis=0))
    inverse = (magnitude > _FLAT) / np.maximum(magnitude, _FLAT)
    normal = g * inverse
    turned = (h * normal).sum(axis=1)
    along = (turned * normal).sum(axis=0)
    trace = h[0, 0] + h[1, 1] + h[2, 2] - along
    squared_norm = (h * h).sum(axis=(0, 1)) - 2 * (turned * turned).sum(axis=0) + along * along
    spread = np.sqrt(np.maximum(2 * squared_norm - trace * trace, 0))
    return (spread - trace) * inverse / 2, (-spread - trace) * inverse / 2


def smooth(volume: Volume) -> Volume:
    """Smooth with a 1-2-1 filter along each axis, since second derivatives amplify noise."""
    voxels = np.pad(volume.voxels_kji.astype(np.float32), 1, mode="edge")
    for axis in range(3):
        lines = voxels.swapaxes(0, axis)
        pairs = lines[1:] + lines[:-1]
        voxels = (pairs[1:] + pairs[:-1]).swapaxes(0, axis)
    return Volume(np.ascontiguousarray(voxels / 64), volume.ijk_to_lps)


def blurred(volume: Volume, sigma_mm: float) -> Volume:
    """Smooth with a Gaussian. A sigma of 0 gives the volume itself."""
    if not sigma_mm:
        return volume
    from scipy.ndimage import gaussian_filter

    sigmas = sigma_mm / volume.spacing_mm[::-1]
    return Volume(
        gaussian_filter(volume.voxels_kji, sigmas, output=np.float32, mode="nearest", truncate=3), volume.ijk_to_lps
    )
