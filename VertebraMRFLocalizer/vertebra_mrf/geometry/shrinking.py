"""Lowering a volume's resolution without aliasing."""

import math

import numpy as np

from vertebra_mrf.geometry.volume import AIR_HU, Volume, from_matvec
from vertebra_mrf.threads import thread_map

CT_RANGE_HU = (AIR_HU, 2000)
"""Padding below air and metal above the densest bone say nothing, and would swamp their neighbours."""

_BAND, _SLAB = 16, 12  # output rows per product; a few keep the banded matrix nearly dense

_Band = tuple[slice, np.ndarray | None, slice]
"""Some new voxels along an axis, their weights unless the axis stays as it is, and the old voxels that they cover."""


def shrink(volume: Volume, step_mm: float, *, value_range: tuple[float, float] | None = None) -> Volume:
    """Downsample the axes that are finer than `step_mm` by averaging, into a contiguous float32 copy.

    The new voxels fill the same box, so flipping an axis of the input flips the output and changes nothing else.
    It reads the input once, slab by slab, and clips to `value_range` on the way.
    """
    size = volume.size_ijk
    new_size = np.clip(np.rint(size * volume.spacing_mm / step_mm), np.minimum(size, 2), size).astype(int)
    along_i, along_j, along_k = map(_bands, size, new_size, (_BAND, _BAND, _SLAB))
    voxels = np.empty(new_size[::-1], np.float32)
    ratio = size / new_size

    def fill(slab: _Band) -> None:
        planes, weights_k, source = slab
        old = volume.voxels_kji[source]
        block = np.empty((len(old), new_size[1], size[0]), np.float32)
        for rows, weights, source in along_j:  # a strip at a time stays in the processor's cache
            strip = old[:, source].astype(np.float32, order="C")
            if value_range is not None:
                strip.clip(*value_range, out=strip)
            _average(weights, strip, block[:, rows])
        block = block if weights_k is None else weights_k @ block.reshape(len(block), -1)
        old_rows, new_rows = block.reshape(-1, size[0]), voxels[planes].reshape(-1, new_size[0])
        for columns, weights, source in along_i:
            _average(weights, old_rows[:, source].T, new_rows[:, columns].T)

    thread_map(fill, along_k)
    return Volume(voxels, volume.ijk_to_lps @ from_matvec(np.diag(ratio), (ratio - 1) / 2))


def _bands(old: int, new: int, rows: int) -> list[_Band]:
    """The matrix of each old voxel's share in each new one, in pieces of so many rows, without its zeros."""
    edges, bands = np.linspace(0, old, new + 1), list[_Band]()
    for start in range(0, new, rows):
        own = edges[start : start + rows + 1, None]
        cells = np.arange(int(own[0, 0]), math.ceil(own[-1, 0]))
        overlap = np.maximum(np.minimum(own[1:], cells + 1) - np.maximum(own[:-1], cells), 0)
        weights = None if old == new else (overlap * (new / old)).astype(np.float32)
        bands.append((slice(start, start + rows), weights, slice(cells[0], cells[-1] + 1)))
    return bands


def _average(weights: np.ndarray | None, values: np.ndarray, out: np.ndarray) -> None:
    if weights is None:
        out[...] = values
    else:
        np.matmul(weights, values, out=out)
