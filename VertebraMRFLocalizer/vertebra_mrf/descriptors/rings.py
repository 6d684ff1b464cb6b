"""Histograms over the concentric rings of a spherical support (eq. 3.19)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from vertebra_mrf.errors import InputError
from vertebra_mrf.features.differential import nearest_voxels
from vertebra_mrf.geometry.volume import Volume


@dataclass(frozen=True)
class RingHistogram:
    """The settings that both of the thesis's point descriptors have. A single ring is the whole support."""

    min_radius_mm: float = 2.0
    max_radius_mm: float = 6.0
    rings: int = 10
    bins: int = 10

    def __post_init__(self) -> None:
        if not (0 < self.min_radius_mm <= self.max_radius_mm and self.rings >= 1 and self.bins >= 1):
            raise InputError("A descriptor needs 0 < min_radius_mm <= max_radius_mm, and at least one ring and bin.")

    @property
    def radii_mm(self) -> np.ndarray:
        """The outer radius of each ring, spaced geometrically. The printed eq. 3.19 has lost a logarithm."""
        return np.geomspace(self.max_radius_mm, self.min_radius_mm, self.rings)[::-1]

    def field(self, volume: Volume) -> Volume:
        """Nothing is prepared: derivatives are taken only inside the supports."""
        return volume

    def _support(self, volume: Volume, points_lps: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(n, m) flat indices of the voxels round each point, the centre first; which are in the scan; their rings."""
        size, linear = volume.size_ijk, volume.ijk_to_lps[:3, :3]
        reach = (self.max_radius_mm * np.linalg.norm(volume.lps_to_ijk[:3, :3], axis=1) + 1e-6).astype(int) * (size > 1)
        offsets = np.indices(2 * reach + 1).reshape(3, -1).T - reach
        distances_mm = np.linalg.norm(offsets @ linear.T, axis=1) - 1e-6
        nearest_first = np.argsort(distances_mm, kind="stable")[: np.count_nonzero(distances_mm <= self.max_radius_mm)]
        offsets = offsets[nearest_first]
        centres = nearest_voxels(volume, points_lps)
        inside = np.ones((len(centres), len(offsets)), bool)
        for axis, along in enumerate(np.unravel_index(centres, size[::-1])[::-1]):
            close = np.flatnonzero((along < reach[axis]) | (along >= size[axis] - reach[axis]))
            reached = along[close, None] + offsets[:, axis]
            inside[close] &= (reached >= 0) & (reached < size[axis])
        voxels = centres[:, None] + inside * (offsets @ [1, size[0], size[0] * size[1]])
        return voxels, inside, np.searchsorted(self.radii_mm, distances_mm[nearest_first])

    def _histograms(self, shares: np.ndarray, weights: np.ndarray, rings: np.ndarray) -> np.ndarray:
        """(n, rings, bins) histograms of (n, m) values in [0, 1]. Each ring sums to 1 / rings; an empty one is flat."""
        cells = np.minimum((shares * self.bins).astype(np.intp), self.bins - 1)
        cells += rings * self.bins
        cells += np.arange(len(cells))[:, None] * (self.rings * self.bins)
        counts = np.bincount(cells.ravel(), weights.ravel(), len(cells) * self.rings * self.bins)
        counts = counts.reshape(-1, self.rings, self.bins)
        counts += ~counts.any(axis=2, keepdims=True)
        return (counts / (self.rings * counts.sum(axis=2, keepdims=True))).astype(np.float32)


def once_per_voxel(feature: Callable[[np.ndarray], np.ndarray], voxels: np.ndarray) -> np.ndarray:
    """Compute a feature at voxels, without repeating those that occur twice.

    `feature` of flat indices, whose last axis is the voxels', computed only once where supports overlap.
    """
    used = np.zeros(voxels.max(initial=0) + 1, bool)
    used[voxels] = True
    distinct = np.flatnonzero(used)
    place = np.empty(len(used), np.intp)
    place[distinct] = np.arange(len(distinct))
    return feature(distinct).take(place.take(voxels), axis=-1)
