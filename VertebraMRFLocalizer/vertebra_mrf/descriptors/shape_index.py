"""Histograms of Koenderink's shape index (thesis 3.4.2)."""

from dataclasses import dataclass

import numpy as np

from vertebra_mrf.descriptors.rings import RingHistogram, once_per_voxel
from vertebra_mrf.features.differential import derivatives_at, principal_curvatures
from vertebra_mrf.geometry.volume import Volume

_FLAT_PER_MM = 1e-4  # a radius of ten metres


def shape_index(k1: np.ndarray, k2: np.ndarray) -> np.ndarray:
    """Compute the shape index from the principal curvatures.

    0 on a bright ball, 1/4 on a ridge, 1/2 on a saddle, 1 in a dark ball. NaN where both curvatures vanish.
    """
    index = 0.5 - np.arctan2(k1 + k2, k1 - k2) / np.pi
    return np.where(np.maximum(k1, -k2) > _FLAT_PER_MM, index, np.nan)


@dataclass(frozen=True)
class ShapeIndexHistogram(RingHistogram):
    """The shape indices in a support, all together or ring by ring. Voxels that have none are not counted."""

    rings: int = 1
    bins: int = 100

    def describe(self, field: Volume, points_lps: np.ndarray) -> np.ndarray:
        """Compute the (n, rings, bins) histograms round (n, 3) points."""
        voxels, inside, rings = self._support(field, points_lps)
        indices = once_per_voxel(lambda at: shape_index(*principal_curvatures(*derivatives_at(field, at))), voxels)
        return self._histograms(np.fmax(indices, 0), inside & ~np.isnan(indices), rings)
