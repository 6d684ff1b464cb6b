"""Mean attenuation of the trabecular bone in a vertebral body."""

from dataclasses import dataclass

import numpy as np

from vertebra_mrf.geometry.sampling import sample
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.measurements.geometry import Body

_GRID = np.mgrid[-12:13, -12:13, -12:13].reshape(3, -1).T / 12
_UNIT_BALL = _GRID[(_GRID**2).sum(axis=1) <= 1]


@dataclass(frozen=True, eq=False)
class DensityRegion:
    """An ellipsoid of trabecular bone, with `radii_mm` along the columns of `axes`: left, back and up."""

    level: str
    centre_lps: np.ndarray
    axes: np.ndarray
    radii_mm: np.ndarray


def density_region(body: Body) -> DensityRegion | None:
    """An ellipsoid clear of the cortex and endplates, a little ahead of the centre to avoid the basivertebral vein."""
    if body.pose is None:
        return None
    depth_mm, height_mm = body.depth_mm(), min(body.distance_mm("AS", "AI"), body.distance_mm("PS", "PI"))
    centre_lps = body.pose.centre_lps - 0.05 * depth_mm * body.pose.axes[:, 1]
    radii_mm = np.array([0.3 * depth_mm, 0.25 * depth_mm, 0.25 * height_mm])
    return DensityRegion(body.level, centre_lps, body.pose.axes, radii_mm)


def density_hu(body: Body) -> float:
    region = density_region(body)
    return np.nan if body.ct is None or region is None else mean_density_hu(body.ct, region)


def mean_density_hu(volume: Volume, region: DensityRegion) -> float:
    """Average a CT over a region. NaN if any of that is outside the scan."""
    points_lps = region.centre_lps + (_UNIT_BALL * region.radii_mm) @ region.axes.T
    return float(sample(volume.crop(points_lps, 1.0), points_lps, outside=np.nan).mean())
