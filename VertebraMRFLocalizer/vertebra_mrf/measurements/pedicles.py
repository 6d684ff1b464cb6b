"""A pedicle's cross-section, and the path along its axis to the front of the body."""

from dataclasses import dataclass

import numpy as np

from vertebra_mrf.geometry.frames import cross, unit
from vertebra_mrf.geometry.sections import RAYS, extents, radii_mm, section
from vertebra_mrf.measurements.solid import Solid

SIDES = {"L": "left", "R": "right"}


@dataclass(frozen=True, eq=False)
class Pedicle:
    """One pedicle. Its axis runs from `entry_lps` on the back of the arch through `centre_lps` to `end_lps`.

    `angle_deg` is the axis's turn towards the midline. A value that the surface does not give is NaN.
    """

    level: str
    side: str
    entry_lps: np.ndarray
    centre_lps: np.ndarray
    end_lps: np.ndarray
    width_mm: float
    height_mm: float
    angle_deg: float

    @property
    def length_mm(self) -> float:
        return float(np.linalg.norm(self.end_lps - self.entry_lps))


def measured_pedicle(level: str, side: str, solid: Solid, entry_lps: np.ndarray, centre_lps: np.ndarray) -> Pedicle:
    """Measure across the line through two points, at the second. `side` is a key of `SIDES`."""
    left, back, up = solid.axes.T
    axis = unit(centre_lps - entry_lps)
    across, upright = plane_across(axis, up)
    radii = radii_mm(section(solid.surface, centre_lps, across, upright))
    radii[np.isinf(radii)] = np.nan
    end_mm = extents(section(solid.body, centre_lps, axis, across), np.zeros(2), RAYS[0])[1][0]
    return Pedicle(
        level,
        SIDES[side],
        entry_lps,
        centre_lps,
        centre_lps + end_mm * axis,
        width_mm=radii[:: len(RAYS) // 2].sum(),
        height_mm=np.ptp(radii * RAYS[:, 1]),
        angle_deg=np.degrees(np.arctan2(axis @ left * (-1 if side == "L" else 1), -axis @ back)),
    )


def plane_across(axis: np.ndarray, up: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Unit vectors at right angles to an axis: a level one, and one as near `up` as can be."""
    across = unit(cross(up, axis))
    return across, cross(axis, across)
