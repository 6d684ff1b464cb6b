"""Triangle meshes: (n, 3) vertices and (m, 3) triangles, anticlockwise seen from outside."""

from collections.abc import Sequence

import numpy as np

from vertebra_mrf.geometry.volume import Volume

Surface = tuple[np.ndarray, np.ndarray]
"""Vertices in LPS, and triangles."""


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
        low = np.argwhere(np.diff(inside, axis=axis))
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
    size = grid.size_ijk
    corners = (grid.to_ijk(vertices_lps) + np.array([0, 1.234e-6, 2.718e-6]))[triangles]  # no row meets an edge exactly
    low = np.maximum(np.ceil(corners.min(axis=1)[:, 1:]), 0).astype(int)
    span = np.maximum(np.minimum(np.floor(corners.max(axis=1)[:, 1:]), size[1:] - 1).astype(int) - low + 1, 0)
    counts = span.prod(axis=1)
    face = np.repeat(np.arange(len(counts)), counts)
    k, j = np.divmod(np.arange(len(face)) - (np.cumsum(counts) - counts)[face], span[face, 0])
    j, k = j + low[face, 0], k + low[face, 1]
    x, y, z = corners[face].T
    y, z = y - j, z - k
    areas = y[[1, 2, 0]] * z[[2, 0, 1]] - y[[2, 0, 1]] * z[[1, 2, 0]]
    hit = (areas > 0).all(axis=0) | (areas < 0).all(axis=0)
    areas, total = areas[:, hit], areas[:, hit].sum(axis=0)
    i = np.clip(np.ceil((areas * x[:, hit]).sum(axis=0) / total), 0, size[0]).astype(int)
    steps = np.zeros((size[2], size[1], size[0] + 1), np.int8)
    np.subtract.at(steps, (k[hit], j[hit], i), np.sign(total * np.linalg.det(grid.ijk_to_lps)).astype(np.int8))
    return steps.cumsum(axis=2, dtype=np.int8)[..., :-1] > 0
