"""An image together with its gradient vector flow, which is free of the image's units of grey."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vertebra_mrf.features.differential import derivatives_at
from vertebra_mrf.features.gvf import gradient_vector_flow
from vertebra_mrf.geometry.sampling import sample_patches
from vertebra_mrf.geometry.volume import Volume

_TYPICAL_EDGE = 75  # the percentile of the gradient's magnitude that counts as 1
_CHUNK_VOXELS = 1 << 20


@dataclass(frozen=True, eq=False)
class Flow(Volume):
    """An isotropic volume and its (2 or 3, k, j, i) `vectors` along x, y and z, in units of its typical edge."""

    vectors: np.ndarray

    @property
    def dimensions(self) -> int:
        return len(self.vectors)

    @property
    def step_mm(self) -> float:
        return float(self.spacing_mm[0])

    @cached_property
    def magnitude(self) -> Volume:
        return Volume(np.linalg.norm(self.vectors, axis=0), self.ijk_to_lps)

    def lattice(self, reach_voxels: int, gap_voxels: int) -> np.ndarray:
        """(m, 3) millimetre offsets of a square or cube of points about 0."""
        line = np.arange(-reach_voxels, reach_voxels + 1, gap_voxels) * self.step_mm
        return np.stack(np.meshgrid([0.0] if self.is_2d else line, line, line, indexing="ij")[::-1], -1).reshape(-1, 3)

    def around(self, centres_lps: np.ndarray, axes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """Sample (n, 2 or 3, m) vectors of the flow at `centres_lps[n] + axes[n] @ offsets[m]`."""
        parts = (Volume(part, self.ijk_to_lps) for part in self.vectors)
        return np.stack([sample_patches(part, centres_lps, axes, offsets) for part in parts], axis=1)


def flow_of(volume: Volume, mu: float) -> Flow:
    """Compute the gradient vector flow of an isotropic volume. A `Flow` is passed through, so stages share it."""
    if isinstance(volume, Flow):
        return volume
    return Flow(volume.voxels_kji, volume.ijk_to_lps, gradient_vector_flow(relative_gradient(volume), mu))


def relative_gradient(volume: Volume) -> np.ndarray:
    """Compute the gradient relative to the image's typical edge.

    (2 or 3, k, j, i) Sobel gradients in units of a typical edge, so that `mu` suits CT, MR and radiographs alike.
    """
    size = volume.voxels_kji.size
    gradient = np.empty((2 if volume.is_2d else 3, size), np.float32)
    for start in range(0, size, _CHUNK_VOXELS):
        voxels = np.arange(start, min(start + _CHUNK_VOXELS, size))
        gradient[:, start : start + _CHUNK_VOXELS] = derivatives_at(volume, voxels)[0].T[: len(gradient)]
    magnitude = np.linalg.norm(gradient, axis=0)
    edges = magnitude[magnitude > 1e-4 * magnitude.max()]  # padding is even, and must not count
    gradient /= np.percentile(edges, _TYPICAL_EDGE) if len(edges) else 1
    return gradient.reshape(-1, *volume.voxels_kji.shape)
