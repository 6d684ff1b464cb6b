"""The vector spin-image of Xu and Dinh, on the image gradient (thesis 3.4.1)."""

from dataclasses import dataclass

import numpy as np

from vertebra_mrf.descriptors.rings import RingHistogram, once_per_voxel
from vertebra_mrf.features.differential import derivatives_at
from vertebra_mrf.geometry.volume import Volume


@dataclass(frozen=True)
class SpinImage(RingHistogram):
    """Per ring, the cosines between the central gradient and the others, weighted by their magnitudes."""

    def describe(self, field: Volume, points_lps: np.ndarray) -> np.ndarray:
        """(n, rings, bins) for (n, 3) points, with cosines from -1 to 1 along the bins."""

        def direction_and_magnitude(voxels: np.ndarray) -> np.ndarray:
            gradient = derivatives_at(field, voxels)[0].T
            magnitude = np.linalg.norm(gradient, axis=0)
            return np.vstack([gradient / np.where(magnitude > 0, magnitude, 1), magnitude])

        voxels, inside, rings = self._support(field, points_lps)
        values = once_per_voxel(direction_and_magnitude, voxels)
        cosines = np.einsum("cnm,cn->nm", values[:3], values[:3, :, 0])
        return self._histograms((cosines + 1) / 2, values[3] * inside, rings)
