"""The vertebra's own frame: x to its left, y to its back, z up, so that upright it equals LPS."""

from collections.abc import Mapping

import numpy as np

from vertebra_mrf.anatomy.codes import CORNERS


def unit(vectors: np.ndarray) -> np.ndarray:
    """Vectors along the last axis at length 1; a zero vector stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def nearest_rotation(matrices: np.ndarray) -> np.ndarray:
    """The proper rotation closest to each (..., 3, 3) matrix."""
    u, _, vt = np.linalg.svd(matrices)
    u[..., 2] *= np.sign(np.linalg.det(u @ vt))[..., None]
    return u @ vt


def axes_of(points_lps: np.ndarray) -> np.ndarray:
    """(..., 3, 3) rotations whose columns are the axes, from (..., 6 or more, 3) points in `THESIS_CODES` order.

    Longer spans weigh more, as the same error turns them less.
    """
    ps, as_, pi, ai, lt, rt = np.moveaxis(points_lps[..., :6, :], -2, 0)
    return nearest_rotation(np.stack([lt - rt, (ps + pi - as_ - ai) / 2, (ps + as_ - pi - ai) / 8], axis=-1))


def frame_of(points_lps: Mapping[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray] | None:
    """Centre and axes from landmarks by code, or None without the four corners.

    Without both transverse tips, left is the normal of the corners' plane.
    """
    if any(code not in points_lps for code in CORNERS):
        return None
    corners = np.array([points_lps[code] for code in CORNERS], dtype=float)
    ps, as_, pi, ai = corners
    if "LT" in points_lps and "RT" in points_lps:
        tips = np.array([points_lps["LT"], points_lps["RT"]])
    else:
        tips = np.outer([30.0, -30.0], unit(np.cross(ps + pi - as_ - ai, ps + as_ - pi - ai)))
    return corners.mean(axis=0), axes_of(np.vstack([corners, tips]))


def flip_ras_lps(points: np.ndarray) -> np.ndarray:
    """RAS to LPS or back, for (..., 3) points."""
    return np.asarray(points, dtype=float) * (-1.0, -1.0, 1.0)


def rotations(vectors_rad: np.ndarray) -> np.ndarray:
    """(n, 3, 3) rotations about (n, 3) vectors by their lengths."""
    angles = np.linalg.norm(vectors_rad, axis=1)[:, None, None]
    cross = np.cross(np.eye(3), vectors_rad[:, None]) / np.maximum(angles, 1e-12)
    return np.eye(3) + np.sin(angles) * cross + (1 - np.cos(angles)) * cross @ cross
