"""Metal near the spine: in a vertebra, or in the slices through one, which it crosses with streaks."""

from collections.abc import Sequence

import numpy as np

from vertebra_mrf.geometry.volume import Volume

_METAL_HU = 2700
_SEARCH_MM = 110.0
_IMPLANT_MM3 = 120.0
# The body and its pedicles, in radii of the density region along its left, back and up.
_VERTEBRA_FROM, _VERTEBRA_TO = np.array([-2.6, -1.8, -1.4]), np.array([2.6, 3.8, 1.8])
_SLICE_MARGIN_MM = 2.0
_STREAKING = 2.0  # cubic millimetres of metal for each millimetre of its distance


class Metal:
    """The voxels round some points that are denser than any bone."""

    def __init__(self, ct: Volume, around_lps: Sequence[np.ndarray]) -> None:
        box = ct.crop(np.array(around_lps), _SEARCH_MM)
        slices = np.flatnonzero(box.voxels_kji.max(axis=(1, 2)).astype(float) >= _METAL_HU)
        planes = (box.voxels_kji[k].astype(np.float32) >= _METAL_HU for k in slices)
        places = [k * plane.size + np.flatnonzero(plane) for k, plane in zip(slices, planes, strict=True)]
        kji = np.unravel_index(np.concatenate([*places, np.empty(0, int)]), box.voxels_kji.shape)
        self._points_lps = box.to_lps(np.column_stack(kji[::-1]))
        self._voxel_mm3 = abs(np.linalg.det(ct.ijk_to_lps))
        self._slice_mm = np.abs(ct.ijk_to_lps[2, :3]).max()

    def lies_in(self, centre_lps: np.ndarray, axes: np.ndarray, radii_mm: np.ndarray) -> bool:
        """Whether the vertebra of a density region holds an implant."""
        local = (self._points_lps - centre_lps) @ axes
        inside = ((local > _VERTEBRA_FROM * radii_mm) & (local < _VERTEBRA_TO * radii_mm)).all(axis=1)
        return inside.sum() * self._voxel_mm3 > _IMPLANT_MM3

    def streaks(self, centre_lps: np.ndarray, axes: np.ndarray, radii_mm: np.ndarray) -> bool:
        """Whether enough of it lies in the scanner's planes through a density region, however the scan is stored."""
        offsets = self._points_lps - centre_lps
        reach_mm = np.linalg.norm(axes[2] * radii_mm) + _SLICE_MARGIN_MM + self._slice_mm / 2
        distances_mm = np.linalg.norm(offsets[np.abs(offsets[:, 2]) < reach_mm], axis=1)
        return (self._voxel_mm3 / np.maximum(distances_mm, 10)).sum() > _STREAKING
