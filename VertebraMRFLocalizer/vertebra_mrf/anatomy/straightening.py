"""The spine pulled straight and untwisted, so that one flat view shows every level.

Straight coordinates are millimetres to the left of the column, behind it, and up along it from the lowest vertebra.
For a spine that is upright and straight already, they differ from LPS only by a shift.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from vertebra_mrf.anatomy.landmarks import Localization, carried
from vertebra_mrf.anatomy.poses import pose_of
from vertebra_mrf.errors import InputError
from vertebra_mrf.geometry.frames import unit
from vertebra_mrf.geometry.sampling import sample_patches
from vertebra_mrf.geometry.volume import AIR_HU, Volume, from_matvec
from vertebra_mrf.threads import even_slices

ACROSS_MM = (-100.0, 100.0)
DEPTH_MM = (-50.0, 90.0)
"""From in front of the bodies to behind the spinous processes and the ribs' angles."""

_BEYOND_MM = 45.0  # the dens above C2's body, and the top of the sacrum
_LINE_SIGMA_MM = 7.0
_AXES_SIGMA_MM = 22.0  # planes that turned faster would cross each other within the ribs
_CHUNK_POINTS = 1 << 16
_PAD_MM = _BEYOND_MM + 4 * _AXES_SIGMA_MM


@dataclass(frozen=True, eq=False)
class Column:
    """A smooth line through the bodies. At each of `heights_mm`, `axes` has columns for left, back and up."""

    heights_mm: np.ndarray
    centres_lps: np.ndarray
    axes: np.ndarray

    def to_lps(self, points_straight: np.ndarray) -> np.ndarray:
        """Take (..., 3) straight points to the patient."""
        points = np.asarray(points_straight, float)
        centres_lps, axes = self._at(points[..., 2])
        return centres_lps + (axes[..., :2] @ points[..., :2, None])[..., 0]

    def to_straight(self, points_lps: np.ndarray) -> np.ndarray:
        """The inverse of `to_lps`. Where planes cross, far from the column, the nearest one counts."""
        points = np.reshape(points_lps, (-1, 3)).astype(float)
        distances = (self.centres_lps**2).sum(axis=1) - 2 * points @ self.centres_lps.T
        heights_mm = self.heights_mm[distances.argmin(axis=1)]
        for _ in range(20):
            centres_lps, axes = self._at(heights_mm)
            local = ((points - centres_lps)[:, None] @ axes)[:, 0]
            heights_mm = heights_mm + 0.7 * local[:, 2]
        return np.column_stack([local[:, :2], heights_mm]).reshape(np.shape(points_lps))

    def straightened(self, localization: Localization) -> Localization:
        """The landmarks where they lie in the straightened image."""
        return replace(localization, vertebrae=carried(localization.vertebrae, self.to_straight), stages=())

    def resample(
        self,
        volume: Volume,
        step_mm: float | tuple[float, float, float] = 1.0,
        *,
        across_mm: tuple[float, float] = ACROSS_MM,
        depth_mm: tuple[float, float] = DEPTH_MM,
        nearest: bool = False,
    ) -> Volume:
        """The image in straight coordinates, as float32; or with `nearest`, a label map in its own type.

        A range without width, such as `across_mm=(0, 0)`, gives one plane.
        """
        steps_mm = np.broadcast_to(step_mm, 3).astype(float)
        ranges_mm = (across_mm, depth_mm, (self.heights_mm[0], self.heights_mm[-1]))
        xs, ys, zs = (np.arange(low, high + 1e-6, step) for (low, high), step in zip(ranges_mm, steps_mm, strict=True))
        offsets = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)
        centres_lps, axes = self._at(zs)
        if nearest:
            parts = even_slices(len(zs), max(1, _CHUNK_POINTS // len(offsets)))
            planes = (centres_lps[part, None] + offsets @ axes[part, :, :2].swapaxes(1, 2) for part in parts)
            values = np.concatenate([_nearest(volume, points_lps) for points_lps in planes])
        else:
            values = sample_patches(volume, centres_lps, axes[..., :2], offsets, outside=AIR_HU)
        grid = from_matvec(np.diag(steps_mm), np.array([xs[0], ys[0], zs[0]]))
        return Volume(values.reshape(len(zs), len(ys), len(xs)), grid)

    def _at(self, heights_mm: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Beyond its ends the line runs straight on."""
        within_mm = np.clip(heights_mm, *self.heights_mm[[0, -1]])
        centres_lps = _interpolated(within_mm, self.heights_mm, self.centres_lps)
        axes = _interpolated(within_mm, self.heights_mm, self.axes.reshape(-1, 9)).reshape(*within_mm.shape, 3, 3)
        return centres_lps + axes[..., 2] * (heights_mm - within_mm)[..., None], axes


def column_of(localization: Localization) -> Column:
    """The line through the named vertebrae, in the order in which they lie."""
    vertebrae = [v for v in localization.vertebrae if v.level and v.body_centre_lps is not None][::-1]
    if not vertebrae:
        raise InputError("There is no vertebra to straighten the spine along; label the corners like L3-PS.")
    knots_lps = np.array([vertebra.body_centre_lps for vertebra in vertebrae])
    poses = [pose_of(vertebra.points_lps) for vertebra in vertebrae]
    upward = unit(np.sum([pose.axes[:, 2] for pose in poses if pose] or [np.eye(3)[2]], axis=0))
    order = np.argsort(knots_lps @ upward, kind="stable")
    knots_lps, poses = knots_lps[order], [poses[n] for n in order]

    chords = np.diff(knots_lps, axis=0)
    knots_mm = np.concatenate([[0], np.cumsum(np.linalg.norm(chords, axis=1))])
    first, last = (unit(chords[n] + 1e-3 * upward) if len(chords) else upward for n in (0, -1))
    ends_mm = [-_PAD_MM, *knots_mm, knots_mm[-1] + _PAD_MM]
    ends_lps = np.vstack([knots_lps[0] - _PAD_MM * first, knots_lps, knots_lps[-1] + _PAD_MM * last])
    heights_mm = np.arange(ends_mm[0], ends_mm[-1])
    line_lps = _interpolated(heights_mm, np.array(ends_mm), ends_lps)

    posed = [n for n, pose in enumerate(poses) if pose] or [0]
    lefts = np.array([pose.axes[:, 0] for pose in poses if pose] or [np.eye(3)[0]])
    left = _smoothed(_interpolated(heights_mm, knots_mm[posed], lefts), _AXES_SIGMA_MM)
    up = unit(_smoothed(np.gradient(line_lps, axis=0), _AXES_SIGMA_MM))
    back = unit(np.cross(up, left))
    kept = (heights_mm >= -_BEYOND_MM) & (heights_mm <= knots_mm[-1] + _BEYOND_MM)
    axes = np.stack([np.cross(back, up), back, up], axis=-1)
    return Column(heights_mm[kept], _smoothed(line_lps, _LINE_SIGMA_MM)[kept], axes[kept])


def _interpolated(at: np.ndarray, knots: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.stack([np.interp(at, knots, column) for column in rows.T], axis=-1)


def _smoothed(rows: np.ndarray, sigma_mm: float) -> np.ndarray:
    return ndimage.gaussian_filter1d(rows, sigma_mm, axis=0, mode="nearest")


def _nearest(labels: Volume, points_lps: np.ndarray) -> np.ndarray:
    kji = np.moveaxis(labels.to_ijk(points_lps), -1, 0)[::-1]
    return ndimage.map_coordinates(labels.voxels_kji, kji, order=0, mode="grid-constant")
