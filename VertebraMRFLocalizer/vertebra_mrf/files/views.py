"""Flat pictures of a volume that bend to pass through the landmarks, so that each point is seen on its own anatomy."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vertebra_mrf.anatomy.codes import TRANSVERSE_TIPS
from vertebra_mrf.anatomy.frames import unit
from vertebra_mrf.landmarks import Vertebra
from vertebra_mrf.volume.grid import Volume, box_corners
from vertebra_mrf.volume.sampling import sample

_MARGIN_MM = 28.0
_MAX_ASPECT = 1.25  # of all views side by side
_BONE_WINDOW_HU = (-250.0, 1050.0)
_MESH_PIXELS = 8  # the sheet is smooth, so its depth is computed on a coarse mesh
_SAGITTAL = np.array([[0.0, 1, 0], [0, 0, -1], [1, 0, 0]])
_CORONAL = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])


@dataclass(frozen=True, eq=False)
class View:
    """8-bit `pixels`, whose top left corner is at `corner_mm` along `axes`: rows for right, down and depth, in LPS.

    `shown` has, per vertebra, the codes that lie in the picture. `sides` names its left and right edge.
    """

    pixels: np.ndarray
    axes: np.ndarray
    corner_mm: np.ndarray
    pixel_mm: float
    shown: tuple[tuple[str, ...], ...]
    sides: tuple[str, str]

    def to_pixels(self, points_lps: np.ndarray) -> np.ndarray:
        """(..., 2) x and y."""
        return (points_lps @ self.axes[:2].T - self.corner_mm) / self.pixel_mm


def views_of(volume: Volume, vertebrae: Sequence[Vertebra], height: int) -> list[View]:
    """A sagittal and a coronal view of one scale, or a 2D image itself. With no points, the scan's middle."""
    points = [vertebra.points_lps for vertebra in vertebrae]
    everything = np.reshape([point for by_code in points for point in by_code.values()], (-1, 3))
    frame_lps = volume.to_lps(box_corners(np.full(3, -0.5), volume.size_ijk - 0.5))
    if volume.is_2d:
        return [_view(volume, _plane_of(volume), frame_lps, [], points, height, ("", ""))]
    if len(everything):
        frame_lps = box_corners(everything.min(axis=0) - _MARGIN_MM, everything.max(axis=0) + _MARGIN_MM)
    midline = [{code: p for code, p in by_code.items() if code not in TRANSVERSE_TIPS} for by_code in points]
    tips = [{code: p for code, p in by_code.items() if code in TRANSVERSE_TIPS} for by_code in points]
    centres = [centre for vertebra in vertebrae if vertebra.level and (centre := vertebra.centre_lps) is not None]
    if not centres:  # other anatomy: both views pass through all points
        midline = tips = points
    return [
        _view(volume, _SAGITTAL, frame_lps, [], midline, height, ("A", "P")),
        _view(volume, _CORONAL, frame_lps, _body_anchors(centres), tips, height, ("R", "L")),
    ]


def _body_anchors(centres: list[np.ndarray]) -> list[np.ndarray]:
    """Points that keep the coronal sheet inside the bodies before it bends back to the tips."""
    return [centre + np.array([side, 0, 0]) for centre in centres for side in (-9, 9)]


def _plane_of(volume: Volume) -> np.ndarray:
    thin = int(np.argmin(volume.size_ijk[::-1]))
    right, down = np.delete(volume.ijk_to_lps[:3, :3].T, 2 - thin, axis=0)
    normal = unit(np.cross(right, down))
    if abs(normal[2]) < 0.7:  # a sagittal or coronal slice of a scan: head up
        down = np.array([0, 0, -1.0]) + normal * normal[2]
        right = np.cross(down, normal)
    return np.array([unit(right), np.cross(normal, unit(right)), normal])


def _view(
    volume: Volume,
    axes: np.ndarray,
    frame_lps: np.ndarray,
    anchors: list[np.ndarray],
    shown: list[dict[str, np.ndarray]],
    height: int,
    sides: tuple[str, str],
) -> View:
    frame = frame_lps @ axes.T
    corner, extent = frame.min(axis=0)[:2], np.ptp(frame, axis=0)[:2]
    total_width_mm = extent[0] if volume.is_2d else np.ptp(frame_lps, axis=0)[:2].sum()
    pixel_mm = max(extent[1], total_width_mm / _MAX_ASPECT) / height
    columns, rows = np.maximum(np.rint(extent / pixel_mm).astype(int), 2)
    grid = np.empty((rows, columns, 3))
    grid[..., :2] = corner + (np.indices((columns, rows)).T + 0.5) * pixel_mm
    through = [] if volume.is_2d else [*anchors, *(point for by_code in shown for point in by_code.values())]
    grid[..., 2] = _sheet(np.array(through) @ axes.T, grid[..., :2]) if through else frame[:, 2].mean()
    values = sample(volume, grid @ axes, outside=np.nan)
    return View(_grey_levels(values), axes, corner, pixel_mm, tuple(map(tuple, shown)), sides)


def _sheet(anchors: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Depth at (rows, columns, 2) places of a surface through (n, 3) anchors that levels out away from them."""

    def kernel(points: np.ndarray) -> np.ndarray:
        return -np.sqrt(((points[..., None, :] - anchors[:, :2]) ** 2).sum(axis=-1) + 4.0**2)

    n = len(anchors)
    system = np.block([[kernel(anchors[:, :2]) + 0.05 * np.eye(n), np.ones((n, 1))], [np.ones(n), 0]])
    weights = np.linalg.solve(system, np.append(anchors[:, 2], 0))
    shape = np.array(places.shape[:2])
    mesh = np.ix_(*(np.minimum(np.arange(0, size + _MESH_PIXELS, _MESH_PIXELS), size - 1) for size in shape))
    coarse = Volume((kernel(places[mesh]) @ weights[:n] + weights[n])[None], np.diag([_MESH_PIXELS] * 3 + [1.0]))
    return sample(coarse, np.indices((1, *shape)).T.swapaxes(0, 1)[:, :, 0, ::-1])


def _grey_levels(values: np.ndarray) -> np.ndarray:
    inside = values[np.isfinite(values)]
    is_ct = not len(inside) or inside.min() < -50
    low, high = _BONE_WINDOW_HU if is_ct else np.percentile(inside, (0.5, 99.5))
    return (np.nan_to_num((values - low) / max(high - low, 1e-12)).clip(0, 1) * 255).astype(np.uint8)
