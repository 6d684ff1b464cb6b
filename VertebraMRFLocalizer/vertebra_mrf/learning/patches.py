"""The image patches that the regressors read."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vertebra_mrf.geometry.sampling import sample_patches
from vertebra_mrf.geometry.volume import Volume

OUTSIDE_HU = -5000.0


@dataclass(frozen=True, eq=False)
class Patch:
    """A grid in canonical millimetres, given by its coordinates along each axis.

    A wide patch marks what lies outside the scan. A local one repeats the last voxel instead,
    so that the scan's border never looks like the end of a bone, and is normalised in contrast.
    """

    x_mm: np.ndarray
    y_mm: np.ndarray
    z_mm: np.ndarray
    wide: bool

    @cached_property
    def offsets_mm(self) -> np.ndarray:
        return np.stack(np.meshgrid(self.x_mm, self.y_mm, self.z_mm, indexing="ij"), axis=-1).reshape(-1, 3)

    @property
    def outside_hu(self) -> float | None:
        return OUTSIDE_HU if self.wide else None

    def read(self, volume: Volume, centres_lps: np.ndarray, scaled_axes: np.ndarray) -> np.ndarray:
        """(n, points) network inputs."""
        return self.normalise(
            sample_patches(volume, centres_lps, scaled_axes, self.offsets_mm, outside=self.outside_hu)
        )

    def mirror(self, inputs: np.ndarray) -> np.ndarray:
        """Inputs with left and right exchanged. Every patch is symmetric in x."""
        return inputs.reshape(len(inputs), len(self.x_mm), inputs.shape[1] // len(self.x_mm))[:, ::-1].reshape(
            inputs.shape
        )

    def normalise(self, values_hu: np.ndarray) -> np.ndarray:
        """Squash the values in place, so that soft tissue against spongy bone counts as much as air or metal."""
        inside = values_hu > OUTSIDE_HU / 2 if self.wide else None
        values = values_hu
        values -= 100
        length = values * values
        length += 250.0**2
        values /= np.sqrt(length, out=length)
        if inside is not None:
            values += 0.25  # puts muscle, and so the outside, near zero
            values *= inside
            return values
        values -= values.mean(axis=1, keepdims=True)
        values /= np.sqrt(np.einsum("np,np->n", values, values) / values.shape[1] + 0.05**2)[:, None]
        return values


def foveated(low_mm: float, high_mm: float, count: int, growth: float) -> np.ndarray:
    """Coordinates that lie closest together at zero, their step growing with the distance over `growth` mm."""
    return growth * np.sinh(np.linspace(np.arcsinh(low_mm / growth), np.arcsinh(high_mm / growth), count))
