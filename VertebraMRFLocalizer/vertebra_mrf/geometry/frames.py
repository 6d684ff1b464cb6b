"""Directions, rotations and the two frames of the patient."""

import numpy as np

_NEXT, _LAST = np.array([1, 2, 0]), np.array([2, 0, 1])


def unit(vectors: np.ndarray) -> np.ndarray:
    """Normalise vectors along the last axis; a zero vector stays zero."""
    return vectors / np.maximum(np.sqrt(np.einsum("...i,...i->...", vectors, vectors)), 1e-12)[..., None]


def cross(a: np.ndarray, b: np.ndarray, axis: int = -1) -> np.ndarray:
    """`np.cross` for the fitting loops, in which its checks of the axes took a seventh of the time."""
    return a.take(_NEXT, axis) * b.take(_LAST, axis) - a.take(_LAST, axis) * b.take(_NEXT, axis)


def nearest_rotation(matrices: np.ndarray) -> np.ndarray:
    """The proper rotation closest to each (..., 3, 3) matrix."""
    u, _, vt = np.linalg.svd(matrices)
    u[..., 2] *= np.sign(np.linalg.det(u @ vt))[..., None]
    return u @ vt


def axes_from(left: np.ndarray, up: np.ndarray) -> np.ndarray:
    """The rotation whose first column is along `left` and whose third is as near `up` as can be."""
    back = unit(np.cross(up, left))
    return np.stack([unit(left), back, np.cross(unit(left), back)], axis=1)


def flip_ras_lps(points: np.ndarray) -> np.ndarray:
    """Convert (..., 3) points from RAS to LPS, or back."""
    return np.asarray(points, dtype=float) * (-1.0, -1.0, 1.0)


def rotations(vectors_rad: np.ndarray) -> np.ndarray:
    """Convert (n, 3) rotation vectors to (n, 3, 3) matrices, by Rodrigues's formula."""
    # Importing scipy's `Rotation` takes an eighth as long as reading and localising a CT (0.26 s against 2.1 s).
    angles = np.linalg.norm(vectors_rad, axis=1)[:, None, None]
    skew = cross(np.eye(3), vectors_rad[:, None]) / np.maximum(angles, 1e-12)
    return np.eye(3) + np.sin(angles) * skew + (1 - np.cos(angles)) * skew @ skew
