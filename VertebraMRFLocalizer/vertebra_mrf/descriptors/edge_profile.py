"""A vector field sampled along the lines between points: what both edge descriptors are made of."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from vertebra_mrf.errors import InputError
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.threads import thread_map

X, Y, Z, STRENGTH = range(4)  # the rows of a field
_CHUNK_PAIRS = 16_384  # the temporaries stay in the processor's cache


class EdgeField:
    """A vector in LPS and a strength for each voxel, which `compute` gives as (4, n) when they are first needed."""

    def __init__(self, grid: Volume, compute: Callable[[np.ndarray], np.ndarray]) -> None:
        self.grid, self._compute = grid, compute
        self._values = np.zeros((4, grid.voxels_kji.size), np.float32)
        self._known = np.zeros(grid.voxels_kji.shape, bool)

    def covering(self, points_lps: np.ndarray) -> np.ndarray:
        """Compute the field in the box round some points, and give its (4, voxels) values."""
        ijk = self.grid.to_ijk(points_lps).clip(0, self.grid.size_ijk - 1).astype(int)
        box = tuple(map(slice, np.maximum(ijk.min(axis=0) - 1, 0)[::-1], ijk.max(axis=0)[::-1] + 3))
        needed = np.zeros_like(self._known)
        needed[box] = ~self._known[box]
        voxels = np.flatnonzero(needed)
        self._values[:, voxels] = self._compute(voxels)
        self._known[box] = True
        return self._values


@dataclass(frozen=True)
class EdgeProfile:
    """At even steps along an edge: the field's strength, its part along the edge and, in 2D, its part across.

    None of these changes when the image is rotated. Samples are taken from a voxel within one of the line.
    """

    samples: int = 20

    def __post_init__(self) -> None:
        if self.samples < 2:
            raise InputError("An edge descriptor needs at least 2 samples.")

    def describe(self, field: EdgeField, starts_lps: np.ndarray, ends_lps: np.ndarray) -> np.ndarray:
        """Describe the edges from each of p starts to its own end, as (p, samples, 2 or 3)."""
        values = field.covering(np.concatenate([starts_lps, ends_lps]))
        return np.array(list(self._walk(field.grid, values, starts_lps, ends_lps))).transpose(2, 0, 1)

    def distances(
        self, field: EdgeField, starts_lps: np.ndarray, ends_lps: np.ndarray, reference: np.ndarray
    ) -> np.ndarray:
        """Compare every possible edge with a reference.

        (n, m) Euclidean distances from `reference` of the edges from every start to every end (eq. 4.3).
        """
        squares = np.zeros((len(starts_lps), len(ends_lps)), np.float32)
        if not squares.size:
            return squares
        values = field.covering(np.concatenate([starts_lps, ends_lps]))
        rows = max(1, _CHUNK_PAIRS // len(ends_lps))

        def fill(first: int) -> None:
            walk = self._walk(field.grid, values, starts_lps[first : first + rows, None], ends_lps[None])
            for channels, expected in zip(walk, reference.tolist(), strict=True):
                for channel, value in zip(channels, expected, strict=True):
                    channel -= value
                    channel *= channel
                    squares[first : first + rows] += channel

        thread_map(fill, range(0, len(squares), rows))
        return np.sqrt(squares)

    def _walk(
        self, grid: Volume, values: np.ndarray, starts_lps: np.ndarray, ends_lps: np.ndarray
    ) -> Iterator[list[np.ndarray]]:
        """The channels at each step, for (..., 3) starts and ends that broadcast together."""
        direction = np.array([ends_lps[..., axis] - starts_lps[..., axis] for axis in range(3)], np.float32)
        direction /= np.maximum(np.sqrt((direction * direction).sum(axis=0)), 1e-9)
        shares = np.linspace(0, 1, self.samples)
        # Rounding each end's share on its own makes a sample's index one addition per pair.
        for near, far in zip(_indices(grid, starts_lps, 1 - shares), _indices(grid, ends_lps, shares), strict=True):
            voxels = near + far
            x, y = (values[row].take(voxels, mode="wrap") for row in (X, Y))
            along = x * direction[0]
            along += y * direction[1]
            channels = [values[STRENGTH].take(voxels, mode="wrap"), along]
            if grid.is_2d:
                channels.append(y * direction[0] - x * direction[1])
            else:
                along += values[Z].take(voxels, mode="wrap") * direction[2]
            yield channels


def _indices(grid: Volume, points_lps: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """(shares, ...) flat offsets of each share of (..., 3) points. Two that add up to a whole point are in the grid."""
    size = grid.size_ijk
    margin = np.minimum(0.5, (size - 1) / 2)
    ijk = grid.to_ijk(points_lps).clip(margin, size - 1 - margin)
    return np.rint(np.multiply.outer(shares, ijk)).astype(np.intp) @ [1, size[0], size[0] * size[1]]
