"""Mean attenuation of the trabecular bone in a vertebral body."""

import numpy as np

from vertebra_mrf.geometry.sampling import sample
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.measurements.geometry import Body, body_values
from vertebra_mrf.measurements.results import DensityRegion

_GRID = np.mgrid[-12:13, -12:13, -12:13].reshape(3, -1).T / 12
_UNIT_BALL = _GRID[(_GRID**2).sum(axis=1) <= 1]


def density_region(level: str, body: Body) -> DensityRegion | None:
    """An ellipsoid clear of the cortex and endplates, a little ahead of the centre to avoid the basivertebral vein."""
    if body.pose is None:
        return None
    values = body_values(body)
    depth_mm, height_mm = values["body_depth"], min(values["anterior_height"], values["posterior_height"])
    centre_lps = body.pose.centre_lps - 0.05 * depth_mm * body.pose.axes[:, 1]
    return DensityRegion(
        level, centre_lps, body.pose.axes, np.array([0.3 * depth_mm, 0.25 * depth_mm, 0.25 * height_mm])
    )


def mean_density_hu(volume: Volume, region: DensityRegion) -> float:
    """NaN if any of the region is outside the scan."""
    points_lps = region.centre_lps + (_UNIT_BALL * region.radii_mm) @ region.axes.T
    return float(sample(volume.crop(points_lps, 1.0), points_lps, outside=np.nan).mean())
