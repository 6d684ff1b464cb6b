"""The gradient-based edge descriptor (thesis 4.2.3)."""

from dataclasses import dataclass

import numpy as np

from vertebra_mrf.descriptors.edge_profile import EdgeField, EdgeProfile
from vertebra_mrf.features.differential import derivatives_at
from vertebra_mrf.geometry.volume import Volume


@dataclass(frozen=True)
class EdgeGradient(EdgeProfile):
    """The gradient's magnitude, and the cosine of its angle to the edge, at each sample.

    The thesis does not say how the two are weighed. A magnitude g is recorded as 2 g / (g + `middle_hu_per_mm`), which
    has the cosine's range of 2 and keeps one metal edge from outweighing the rest.
    """

    middle_hu_per_mm: float = 60.0

    def field(self, volume: Volume) -> EdgeField:
        def compute(voxels: np.ndarray) -> np.ndarray:
            gradient = derivatives_at(volume, voxels)[0].T
            magnitude = np.linalg.norm(gradient, axis=0)
            strength = 2 * magnitude / (magnitude + self.middle_hu_per_mm)
            return np.vstack([gradient / np.maximum(magnitude, 1e-9), strength])

        return EdgeField(volume, compute)
