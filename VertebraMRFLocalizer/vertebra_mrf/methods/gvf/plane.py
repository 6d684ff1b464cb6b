"""Laying a 2D image flat, since a single slice of a scan may stand anywhere in the patient's frame."""

import numpy as np

from vertebra_mrf.geometry.frames import unit
from vertebra_mrf.geometry.volume import Volume, apply_affine, from_matvec
from vertebra_mrf.matching.examples import Points


def flattening(volume: Volume) -> np.ndarray:
    """The rigid 4 x 4 map that takes a 2D image to z = 0, whatever the order of its pixels. A 3D volume stays.

    x and y follow the two patient axes that lie nearest to the plane.
    """
    if not volume.is_2d:
        return np.eye(4)
    normal = unit(volume.lps_to_ijk[volume.size_ijk.argmin(), :3])
    first, second = np.delete(np.eye(3) - np.outer(normal, normal), np.abs(normal).argmax(), axis=0)
    x = unit(first)
    y = unit(second - (second @ x) * x)
    z = np.cross(x, y)
    return from_matvec(np.array([x, y, z]), np.array([0, 0, -z @ volume.ijk_to_lps[:3, 3]]))


def onto_image(volume: Volume, points_lps: np.ndarray) -> np.ndarray:
    """Project (..., 3) points onto a 2D image's plane; in 3D they stay."""
    flat = flattening(volume)
    return apply_affine(np.linalg.inv(flat), apply_affine(flat, points_lps) * (1, 1, not volume.is_2d))


def all_moved(points: Points, matrix: np.ndarray) -> dict[str, np.ndarray]:
    return {code: apply_affine(matrix, own) for code, own in points.items()}


def moved_volume(volume: Volume, matrix: np.ndarray) -> Volume:
    return Volume(volume.voxels_kji, matrix @ volume.ijk_to_lps)
