"""Cutting a closed surface with a plane, and measuring in the cut."""

import numpy as np

from vertebra_mrf.geometry.frames import cross
from vertebra_mrf.geometry.mesh import Surface

_ANGLES = np.arange(48) * (2 * np.pi / 48)
RAYS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
"""(48, 2) directions in a plane, from its first axis round to its second."""


def section(surface: Surface, origin_lps: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The (n, 2, 2) line segments in which the plane of two unit vectors cuts a surface, in the plane's coordinates."""
    vertices, triangles = surface
    local = (vertices - origin_lps) @ np.column_stack([first, second, cross(first, second)])
    above = (local[:, 2] > 0).view(np.uint8).take(triangles.T)
    starts = triangles[(above[0] + above[1] + above[2]) % 3 > 0]
    a, b = local[starts], local[starts[:, [1, 2, 0]]]
    cut = (a[..., 2] > 0) != (b[..., 2] > 0)
    a, b = a[cut], b[cut]
    return (a + (b - a) * (a[:, 2:] / (a[:, 2:] - b[:, 2:])))[:, :2].reshape(-1, 2, 2)


def crossings(segments: np.ndarray, starts: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """(lines, segments) signed distances along lines to each segment that they cross, and NaN for the others."""
    x, y = np.moveaxis(segments - np.reshape(starts, (-1, 1, 1, 2)), -1, 0)
    dx, dy = np.reshape(directions, (-1, 2)).T[..., None, None]
    along, aside = x * dx + y * dy, y * dx - x * dy
    span = np.where((aside[..., 0] > 0) != (aside[..., 1] > 0), aside[..., 0] - aside[..., 1], np.nan)
    return along[..., 0] + (along[..., 1] - along[..., 0]) * aside[..., 0] / span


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
    areas = radii * np.roll(radii, -1) * np.sin(_ANGLES[1]) / 2
    return float(areas.sum()), areas @ (corners + np.roll(corners, -1, axis=0)) / (3 * areas.sum())
