"""Triangle meshes: (n, 3) vertices and (m, 3) triangles, anticlockwise seen from outside."""

from collections.abc import Sequence

import numpy as np

from vertebra_mrf.geometry.frames import cross
from vertebra_mrf.geometry.volume import Volume, places_kji

Surface = tuple[np.ndarray, np.ndarray]
"""Vertices in LPS, and triangles."""

_CHUNK_PAIRS = 1 << 18


def joined(surfaces: Sequence[Surface]) -> Surface:
    starts = np.cumsum([0, *(len(vertices) for vertices, _ in surfaces)])
    triangles = [own + start for (_, own), start in zip(surfaces, starts, strict=False)]
    return np.concatenate([vertices for vertices, _ in surfaces]), np.concatenate(triangles)


def isosurface(volume: Volume, level: float) -> tuple[np.ndarray, np.ndarray]:
    """Extract vertices in LPS and triangles round the voxels above `level`, by surface nets (Gibson 1998).

    The surface is open where it meets the edge of the volume.
    """
    values = volume.voxels_kji.T
    inside, cells = values > level, np.array(values.shape) - 1
    quads, crossings = [], []
    for axis, step in enumerate(np.eye(3, dtype=int)):
        low = places_kji(np.diff(inside, axis=axis))
        u, v = np.roll(step, 1), np.roll(step, 2)
        low = low[((low - u - v >= 0) & (low < cells)).all(axis=1)]
        before, after = values[tuple(low.T)], values[tuple((low + step).T)]
        crossings.append(low + np.outer((level - before) / (after - before), step))
        ring = np.stack([np.ravel_multi_index((low - back).T, cells) for back in (u + v, v, 0, u)], axis=1)
        outwards = (before > level) == (np.linalg.det(volume.ijk_to_lps) > 0)
        quads.append(np.where(outwards[:, None], ring, ring[:, ::-1]))
    corners = np.unique(np.concatenate(quads).ravel(), return_inverse=True)[1]
    sums = np.stack([np.bincount(corners, np.repeat(column, 4)) for column in np.concatenate(crossings).T], axis=1)
    triangles = corners.reshape(-1, 4)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    return volume.to_lps(sums / np.bincount(corners)[:, None]), triangles


def enclosed(vertices_lps: np.ndarray, triangles: np.ndarray, grid: Volume) -> np.ndarray:
    """Which voxel centres of `grid` a closed surface encloses, as booleans `[k, j, i]`.

    It counts signed crossings along each row of voxels, so a surface that folds over itself leaves no hole.
    """
    ni, nj, nk = grid.size_ijk.tolist()
    ijk = grid.to_ijk(vertices_lps).T + np.array([[0], [1.234e-6], [2.718e-6]])  # no row meets an edge exactly
    corners = ijk.take(triangles.T, axis=1)
    low = np.maximum(np.ceil(corners[1:].min(axis=1)), 0)
    span = np.maximum(np.minimum(np.floor(corners[1:].max(axis=1)), [[nj - 1], [nk - 1]]) - low + 1, 0).astype(int)
    counts = span[0] * span[1]
    k, j = np.divmod(np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts), span[0].repeat(counts))
    j, k = j + low[0].repeat(counts), k + low[1].repeat(counts)
    x, y, z = corners.repeat(counts, axis=2)
    areas = cross(y - j, z - k, axis=0)
    hit = np.flatnonzero((areas.min(axis=0) > 0) | (areas.max(axis=0) < 0))
    totals = areas.sum(axis=0)[hit]
    i = np.ceil((areas * x).sum(axis=0)[hit] / totals).clip(0, ni)
    entries = -np.sign(totals * np.linalg.det(grid.ijk_to_lps))
    return _runs_inside((k * nj + j)[hit].astype(int), i.astype(int), entries, nk * nj, ni).reshape(nk, nj, ni)


def _runs_inside(rows: np.ndarray, columns: np.ndarray, entries: np.ndarray, height: int, width: int) -> np.ndarray:
    """Flat booleans that are true where a row has been entered (1) more often than left (-1)."""
    order = np.argsort(rows * (width + 1) + columns)
    rows, depths = rows[order], np.cumsum(entries[order])
    is_last = np.diff(rows, append=height) > 0
    # A row that grazes an edge may not add up, and must not spoil the rows after it.
    depths -= np.append(0, depths[is_last])[np.cumsum(is_last) - is_last]
    lengths = np.diff(rows * width + columns[order], prepend=0, append=height * width)
    return np.append(False, (depths > 0) & ~is_last).repeat(lengths)


def nearest_vertices(vertices: np.ndarray, points: np.ndarray) -> np.ndarray:
    """For each of (m, 3) points, the nearest of (n, 3) vertices. For a bone's surface no tree is quicker."""
    own, wanted = ((each - vertices[0]).astype(np.float32) for each in (vertices, points))
    planes = np.vstack([own.T, np.einsum("ij,ij->i", own, own) / -2])
    wanted, step = np.column_stack([wanted, np.ones(len(wanted), np.float32)]), max(1, _CHUNK_PAIRS // len(own))
    return np.concatenate([(wanted[n : n + step] @ planes).argmax(axis=1) for n in range(0, len(wanted) or 1, step)])
