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
        """Compute the (n, rings, bins) spin-images of (n, 3) points. The bins run over cosines from -1 to 1."""

        def direction_and_magnitude(voxels: np.ndarray) -> np.ndarray:
            gradient = derivatives_at(field, voxels)[0].T
            magnitude = np.linalg.norm(gradient, axis=0)
            return np.vstack([gradient / np.where(magnitude > 0, magnitude, 1), magnitude])

        voxels, inside, rings = self._support(field, points_lps)
        directions, (magnitudes,) = np.split(once_per_voxel(direction_and_magnitude, voxels), [3])
        cosines = np.einsum("cnm,cn->nm", directions, directions[:, :, 0])  # a support starts at its centre
        return self._histograms((cosines + 1) / 2, magnitudes * inside, rings)
