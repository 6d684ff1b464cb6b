"""Volumes of Gaussian blobs, whose centres are known exactly."""

import numpy as np

from vertebra_mrf.geometry.volume import Volume, from_matvec


def grid_points(volume):
    return volume.to_lps(np.moveaxis(np.indices(volume.voxels_kji.shape)[::-1], 0, -1))


def blobs(centres_lps, sigmas_mm, rng, *, size=40, step_mm=2.0, noise=10.0):
    """A cube about the origin. A blob's sigma is one number, or one for each axis."""
    empty = Volume(np.zeros((size,) * 3), from_matvec(step_mm * np.eye(3), np.full(3, -step_mm * (size - 1) / 2)))
    points, voxels = grid_points(empty), rng.normal(0, noise, (size,) * 3)
    for centre, sigma in zip(centres_lps, sigmas_mm, strict=True):
        voxels += 600 * np.exp(-(((points - centre) / sigma) ** 2).sum(axis=-1) / 2)
    return Volume(voxels.astype(np.float32), empty.ijk_to_lps)
