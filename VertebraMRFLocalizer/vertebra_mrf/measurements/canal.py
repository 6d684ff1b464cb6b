"""The bony spinal canal, as it is seen when looking along it."""

from dataclasses import dataclass

import numpy as np

from vertebra_mrf.geometry.sections import RAYS, area_and_centroid, radii_mm, sections
from vertebra_mrf.measurements.solid import Solid

_PLANES = 5
_BEYOND_MM = 1.5
_LEAST_CLOSED = 0.85


@dataclass(frozen=True, eq=False)
class Canal:
    """The opening's radii along `RAYS`, in the plane of the first two `axes`. They are NaN if there is no ring."""

    centre_lps: np.ndarray
    axes: np.ndarray
    radii_mm: np.ndarray

    @property
    def outline_lps(self) -> np.ndarray:
        return self.centre_lps + self.radii_mm[:, None] * RAYS @ self.axes[:, :2].T

    @property
    def centroid_lps(self) -> np.ndarray:
        return self.centre_lps + self.axes[:, :2] @ area_and_centroid(self.radii_mm)[1]

    def depth_mm(self) -> float:
        return self.radii_mm[len(RAYS) // 4 :: len(RAYS) // 2].sum()

    def width_mm(self) -> float:
        return np.ptp(self.radii_mm * RAYS[:, 0])

    def area_mm2(self) -> float:
        return area_and_centroid(self.radii_mm)[0]


def canal_at(solid: Solid, centre_lps: np.ndarray) -> Canal:
    """The opening round a point between the pedicles. No one plane holds the whole ring, as the laminae lie lower."""
    left, back, _ = solid.axes.T
    heights_mm = np.linspace(_BEYOND_MM, -solid.lamina_drop_mm - _BEYOND_MM, _PLANES)
    radii = radii_mm(np.concatenate(sections(solid.surface, centre_lps, left, back, heights_mm)))
    closed = np.flatnonzero(radii < 2 * np.median(radii))
    if len(closed) < _LEAST_CLOSED * len(radii):
        return Canal(centre_lps, solid.axes, np.full(len(radii), np.nan))
    return Canal(centre_lps, solid.axes, np.interp(np.arange(len(radii)), closed, radii[closed], period=len(radii)))
