"""Matching the two faces of a cut, so that skin, organs and bones run on across it."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from vertebra_mrf.geometry.sampling import sample
from vertebra_mrf.geometry.volume import Volume, box_corners
from vertebra_mrf.learning.simulation.joints import Cut
from vertebra_mrf.learning.simulation.painting import fading

_STEP_MM = 2.5
_BLURS_PIXELS = (3.0, 1.5, 0.7)
_ITERATIONS = 10
_STIFFNESS_PIXELS = 2.2
_LEAST_CONTRAST_HU = 25.0
_FREE_BEYOND_RADII = (2.4, 1.2)
_WINDOW_HU = (-400.0, 500.0)  # so that bone counts as much as lung


@dataclass(frozen=True, eq=False)
class Mismatch:
    """What lies at p on the seam lies at p + shift on the upper face and at p - shift on the lower."""

    low_mm: np.ndarray
    shifts_mm: np.ndarray

    def at(self, local_mm: np.ndarray) -> np.ndarray:
        """(2, n) shifts in x and y for (3, n) points in the cut's frame."""
        pixels = (local_mm[:2] - self.low_mm[:, None]) / _STEP_MM
        return np.array([ndimage.map_coordinates(field, pixels, order=1, mode="nearest") for field in self.shifts_mm])


def mismatch(volume: Volume, upper: Cut, lower: Cut) -> Mismatch:
    """By Thirion's demons, with both faces moving."""
    corners_mm = lower.frame.to_local(volume.to_lps(box_corners(np.zeros(3), volume.size_ijk - 1)))[:, :2]
    low_mm = corners_mm.min(axis=0)
    pixels = np.indices(np.ceil(np.ptp(corners_mm, axis=0) / _STEP_MM).astype(int) + 2, np.float32)
    x, y = low_mm[:, None, None] + _STEP_MM * pixels
    z = -lower.height_mm(np.array([x, y, np.zeros_like(x)]))
    faces = [sample(volume, cut.frame.to_lps(np.stack([x, y, z], -1))).clip(*_WINDOW_HU) for cut in (upper, lower)]
    shifts = np.zeros_like(pixels)
    # The landmarks have aligned the bodies, and what differs there is only how the faces graze the endplates.
    freedom = fading(np.hypot(x, y) / lower.radius_mm, *_FREE_BEYOND_RADII)
    for blur in _BLURS_PIXELS:
        blurred = [ndimage.gaussian_filter(face, blur) for face in faces]
        for _ in range(_ITERATIONS):
            above, below = (
                ndimage.map_coordinates(face, pixels + sign * shifts, order=1, mode="nearest")
                for face, sign in zip(blurred, (1, -1), strict=True)
            )
            slope, difference = np.array(np.gradient(above + below)), above - below
            step = difference * slope / ((slope**2).sum(axis=0) + (difference / blur) ** 2 + _LEAST_CONTRAST_HU**2)
            shifts = ndimage.gaussian_filter(shifts - 2 * freedom * step, (0, _STIFFNESS_PIXELS, _STIFFNESS_PIXELS))
    return Mismatch(low_mm, shifts * freedom * _STEP_MM)
