"""Finding a pedicle's narrowest place on a surface, and where its axis enters the bone."""

import numpy as np

from vertebra_mrf.geometry.mesh import Surface
from vertebra_mrf.geometry.sections import RAYS, area_and_centroid, crossings, radii_mm, section, sections
from vertebra_mrf.measurements.pedicles import plane_across

_SOFTNESS = 0.04  # areas within this share of the least are nearly as narrow


def narrowest(
    surface: Surface, start_lps: np.ndarray, axis: np.ndarray, up: np.ndarray, offsets_mm: np.ndarray
) -> tuple[np.ndarray, np.ndarray] | None:
    """The centre and (n, 3) outline of the smallest cross-section at some offsets along an axis. None if none closes.

    Sections that are nearly as small share in the centre, so that it does not jump along an even stretch.
    """
    plane, areas, centres, outlines = np.array(plane_across(axis, up)), [], [], []
    cuts = sections(surface, start_lps, plane[0], plane[1], offsets_mm)
    for origin, segments in zip(start_lps + offsets_mm[:, None] * axis, cuts, strict=True):
        if np.isfinite(radii := radii_mm(segments)).all():
            area, centroid = area_and_centroid(radii)
            areas.append(area)
            centres.append(origin + centroid @ plane)
            outlines.append(origin + radii[:, None] * RAYS @ plane)
    if not areas:
        return None
    weights = np.exp((1 - np.divide(areas, min(areas))) / _SOFTNESS)
    return weights @ centres / weights.sum(), outlines[np.argmin(areas)]


def entry_of(surface: Surface, centre_lps: np.ndarray, axis: np.ndarray, up: np.ndarray) -> np.ndarray:
    """Where an axis, followed backwards from inside the bone, first leaves it. NaN if it never does."""
    behind = crossings(section(surface, centre_lps, -axis, plane_across(axis, up)[0]), np.zeros(2), RAYS[0])
    return centre_lps - axis * np.fmin.reduce(behind[behind > 0], initial=np.nan)
