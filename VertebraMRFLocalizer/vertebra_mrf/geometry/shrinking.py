"""Lowering a volume's resolution without aliasing."""

import numpy as np

from vertebra_mrf.geometry.volume import AIR_HU, Volume, from_matvec
from vertebra_mrf.threads import thread_map

CT_RANGE_HU = (AIR_HU, 2000)
"""Padding below air and metal above the densest bone say nothing, and would swamp their neighbours."""

_BAND = 16  # output rows per product; a few keep the banded matrix nearly dense
_SLAB_VOXELS = 1 << 21


def shrink(volume: Volume, step_mm: float, *, value_range: tuple[float, float] | None = None) -> Volume:
    """Downsample the axes that are finer than `step_mm` by averaging, into a contiguous float32 copy.

    The new voxels fill the same box, so flipping an axis of the input flips the output and changes nothing else.
    It reads the input once, slab by slab, and clips to `value_range` on the way.
    """
    size = volume.size_ijk
    new_size = np.clip(np.rint(size * volume.spacing_mm / step_mm), np.minimum(size, 2), size).astype(int)
    along_i, along_j, along_k = (_averaging_matrix(old, new) for old, new in zip(size, new_size, strict=True))
    voxels = np.empty(new_size[::-1], np.float32)
    ratio = size / new_size
    slab = int(np.clip(_SLAB_VOXELS / (size[0] * size[1] * ratio[2]), 1, _BAND))

    def fill(start: int) -> None:
        weights, source = _band(along_k, start, slab)
        block = volume.voxels_kji[source].astype(np.float32, order="C")
        if value_range is not None:
            block.clip(*value_range, out=block)
        if ratio[2] > 1:
            block = (weights @ block.reshape(len(block), -1)).reshape(-1, *block.shape[1:])
        voxels[start : start + slab] = _average(_average(block, along_j).swapaxes(1, 2), along_i).swapaxes(1, 2)

    thread_map(fill, range(0, new_size[2], slab))
    return Volume(voxels, volume.ijk_to_lps @ from_matvec(np.diag(ratio), (ratio - 1) / 2))


def _averaging_matrix(old: int, new: int) -> np.ndarray:
    """(new, old) share of each old voxel in each new one."""
    edges = np.linspace(0, old, new + 1)[:, None]
    cells = np.arange(old)
    overlap = np.clip(np.minimum(edges[1:], cells + 1) - np.maximum(edges[:-1], cells), 0, None)
    return (overlap / overlap.sum(axis=1, keepdims=True)).astype(np.float32)


def _band(matrix: np.ndarray, start: int, rows: int) -> tuple[np.ndarray, slice]:
    used = np.flatnonzero(matrix[start : start + rows].any(axis=0))
    columns = slice(used[0], used[-1] + 1)
    return matrix[start : start + rows, columns], columns


def _average(block: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """`matrix` applied along the middle axis."""
    if matrix.shape[0] == matrix.shape[1]:
        return block
    result = np.empty((len(block), len(matrix), block.shape[2]), np.float32)
    for start in range(0, len(matrix), _BAND):
        weights, source = _band(matrix, start, _BAND)
        np.matmul(weights, block[:, source], out=result[:, start : start + _BAND])
    return result
