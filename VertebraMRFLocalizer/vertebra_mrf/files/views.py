"""Flat pictures of a volume that follow the spine, and the landmarks that lie in them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vertebra_mrf.anatomy.codes import STANDARD_CODES, TRANSVERSE_TIPS, mirrored_code
from vertebra_mrf.anatomy.landmarks import Vertebra
from vertebra_mrf.anatomy.poses import pose_of
from vertebra_mrf.files.sections import section_through
from vertebra_mrf.geometry.frames import unit
from vertebra_mrf.geometry.sampling import sample
from vertebra_mrf.geometry.volume import Volume, box_corners

_MARGIN_MM = 28.0
_MAX_ASPECT = 1.25  # of all views side by side
_BONE_WINDOW_HU = (-250.0, 1050.0)
_IN_VIEW_MM = 3.0
_MIDLINE = tuple(code for code in STANDARD_CODES if mirrored_code(code) == code)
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
        """Project LPS points to (..., 2) x and y in the picture."""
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
    # Points of the user's own, such as pedicles, may lie anywhere, so only the standard ones steer the views.
    midline, tips = (_points_at(vertebrae, codes) for codes in (_MIDLINE, TRANSVERSE_TIPS))
    midline = midline or [np.mean(list(v.points_lps.values()), axis=0) for v in vertebrae if v.level and v.points_lps]
    centres = [centre for vertebra in vertebrae if vertebra.level and (centre := vertebra.centre_lps) is not None]
    turn = _quarter_turn(vertebrae)
    return [
        _view(volume, _SAGITTAL @ turn, frame_lps, midline or list(everything), points, height, ("A", "P")),
        _view(volume, _CORONAL @ turn, frame_lps, tips or centres or list(everything), points, height, ("R", "L")),
    ]


def _points_at(vertebrae: Sequence[Vertebra], codes: Sequence[str]) -> list[np.ndarray]:
    return [point for v in vertebrae if v.level for code, point in v.points_lps.items() if code in codes]


def _quarter_turn(vertebrae: Sequence[Vertebra]) -> np.ndarray:
    """Rows for the patient's left, back and head, which are those of LPS unless the patient lay on the side."""
    backs = [pose.axes[:, 1] for v in vertebrae if v.level and (pose := pose_of(v.points_lps))]
    x, y, _ = np.median(backs, axis=0) if backs else (0, 1, 0)
    return np.eye(3) if abs(x) <= abs(y) else np.array([[0, -np.sign(x), 0], [np.sign(x), 0, 0], [0, 0, 1]])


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
    through_lps: list[np.ndarray],
    points_lps: list[dict[str, np.ndarray]],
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
    grid[..., 2] = frame[:, 2].mean()
    shown = [tuple(by_code) for by_code in points_lps]
    if through_lps:
        section = section_through(np.array(through_lps) @ axes.T)
        grid[..., 2] = section.depth_at(grid)
        shown = [
            tuple(code for code, p in by_code.items() if abs(section.depth_at(axes @ p) - axes[2] @ p) <= _IN_VIEW_MM)
            for by_code in points_lps
        ]
    values = sample(volume, grid @ axes, outside=np.nan)
    return View(_grey_levels(values), axes, corner, pixel_mm, tuple(shown), sides)


def _grey_levels(values: np.ndarray) -> np.ndarray:
    inside = values[np.isfinite(values)]
    is_ct = not len(inside) or inside.min() < -50
    low, high = _BONE_WINDOW_HU if is_ct else np.percentile(inside, (0.5, 99.5))
    return (np.nan_to_num((values - low) / max(high - low, 1e-12)).clip(0, 1) * 255).astype(np.uint8)
