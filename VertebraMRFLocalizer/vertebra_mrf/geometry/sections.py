"""Cutting a closed surface with a plane, and measuring in the cut."""

import numpy as np

from vertebra_mrf.geometry.frames import cross
from vertebra_mrf.geometry.mesh import Surface

_NEXT = np.array([1, 2, 0])
_ANGLES = np.arange(48) * (2 * np.pi / 48)
RAYS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
"""(48, 2) directions in a plane, from its first axis round to its second."""
_NEXT_RAY = np.roll(np.arange(len(RAYS)), -1)


def section(surface: Surface, origin_lps: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The (n, 2, 2) line segments in which the plane of two unit vectors cuts a surface, in the plane's coordinates."""
    return sections(surface, origin_lps, first, second, np.zeros(1))[0]


def sections(
    surface: Surface, origin_lps: np.ndarray, first: np.ndarray, second: np.ndarray, heights_mm: np.ndarray
) -> list[np.ndarray]:
    """`section` for the parallel planes at some heights along `first` x `second`."""
    vertices, triangles = surface
    axes = np.array([first, second, cross(first, second)])
    local = axes @ vertices.T - (axes @ origin_lps)[:, None]
    above = (local[2] > heights_mm[:, None]).take(triangles.T, axis=1)
    planes, faces = np.divmod(np.flatnonzero(above.any(axis=1) != above.all(axis=1)), len(triangles))
    starts, sides = triangles[faces], above[planes, :, faces]
    cut = np.flatnonzero(sides != sides[:, _NEXT])  # two edges of each of those triangles
    a, b = local.take(starts.take(cut), axis=1), local.take(starts[:, _NEXT].take(cut), axis=1)
    ends = a[:2] + (b[:2] - a[:2]) * ((a[2] - heights_mm[planes].repeat(2)) / (a[2] - b[2]))
    return np.split(ends.T.reshape(-1, 2, 2), np.searchsorted(planes, np.arange(1, len(heights_mm))))


def crossings(segments: np.ndarray, starts: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """(lines, segments) signed distances along lines to each segment that they cross, and NaN for the others."""
    starts, directions = np.broadcast_arrays(np.reshape(starts, (-1, 2)), np.reshape(directions, (-1, 2)))
    normals = directions[:, ::-1] * (-1, 1)
    before, after = normals @ segments.transpose(1, 2, 0) - (normals * starts).sum(axis=1, keepdims=True)
    met = np.flatnonzero((before > 0) != (after > 0))
    lines, rows = np.divmod(met, max(1, len(segments)))
    shares = before.take(met) / (before.take(met) - after.take(met))
    first, last = segments[rows].swapaxes(0, 1)
    distances = np.full(before.shape, np.nan)
    distances.put(
        met, np.einsum("ni,ni->n", first + shares[:, None] * (last - first) - starts[lines], directions[lines])
    )
    return distances


def extents(segments: np.ndarray, starts: np.ndarray, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each line first enters a section and last leaves it. NaN for one that misses."""
    distances = crossings(segments, starts, directions)
    return np.fmin.reduce(distances, axis=1, initial=np.nan), np.fmax.reduce(distances, axis=1, initial=np.nan)


def radii_mm(segments: np.ndarray, centre: np.ndarray | tuple[float, float] = (0.0, 0.0)) -> np.ndarray:
    """How far each of `RAYS` runs from a centre to the first segment. Infinite for one that meets none."""
    distances = crossings(segments, np.asarray(centre), RAYS)
    return np.where(distances > 0, distances, np.inf).min(axis=1, initial=np.inf)


def area_and_centroid(radii: np.ndarray) -> tuple[float, np.ndarray]:
    """Of the polygon that finite radii along `RAYS` span."""
    corners = radii[:, None] * RAYS
    areas = radii * radii[_NEXT_RAY] * np.sin(_ANGLES[1]) / 2
    return float(areas.sum()), areas @ (corners + corners[_NEXT_RAY]) / (3 * areas.sum())
