"""The attenuation of a body's trabecular bone, without foci and veins, and the reasons not to trust it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from vertebra_mrf.anatomy.levels import is_of_trunk, region_of, usual_index
from vertebra_mrf.geometry.pose import Pose
from vertebra_mrf.geometry.sampling import sample
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.measurements.metal import Metal
from vertebra_mrf.measurements.remarks import Remark

# In radii of the region. More of the body is searched, for cement and for what its usual bone is like.
_REACH, _STEPS = np.array([1.75, 1.5, 1.35]), 8
_GRID = np.stack(np.meshgrid(*(np.arange(-n, n + 1) / _STEPS for n in np.ceil(_REACH * _STEPS)), indexing="ij"), -1)
_REGION = np.linalg.norm(_GRID, axis=-1) <= 1
_BODY = (np.linalg.norm(_GRID[..., :2] / _REACH[:2], axis=-1) <= 1) & (np.abs(_GRID[..., 2]) <= _REACH[2])
_BLUR_MM = 1.3
_CEMENT_HU, _CEMENT_MM3, _OVER_BONE_HU = 750.0, 150.0, 450.0
_ODD_HU, _ODD_SHARE, _ODD_PER_NOISE, _HALO_MM = 28.0, 0.18, 1.4, 1.2
_LEAST_EVEN = 0.4
_CORE = np.linalg.norm(_GRID, axis=-1) <= 1.15
_OUTLIER_HU, _OUTLIER_SHARE = 50.0, 0.3
_PATIENT_LEVEL = "L1"


@dataclass(frozen=True, eq=False)
class DensityRegion:
    """An ellipsoid of trabecular bone, with `radii_mm` along the columns of `axes`: left, back and up."""

    level: str
    centre_lps: np.ndarray
    axes: np.ndarray
    radii_mm: np.ndarray


@dataclass(frozen=True)
class Density:
    """`hu` is NaN if there is no CT, or for the reason `withheld`. That may come with a `finding`."""

    hu: float = np.nan
    withheld: Remark | None = None
    finding: Remark | None = None


def density_region(level: str, pose: Pose, depth_mm: float, height_mm: float) -> DensityRegion:
    """An ellipsoid clear of the cortex and endplates, a little ahead of the centre to avoid the basivertebral vein."""
    radii_mm = np.array([0.3 * depth_mm, 0.25 * depth_mm, 0.25 * height_mm])
    return DensityRegion(level, pose.centre_lps - 0.05 * depth_mm * pose.axes[:, 1], pose.axes, radii_mm)


def density_in(ct: Volume, region: DensityRegion, metal: Metal, is_fractured: bool) -> Density:
    if metal.lies_in(region.centre_lps, region.axes, region.radii_mm):
        return Density(withheld=Remark("density-metal"), finding=Remark("metal"))
    points_lps = region.centre_lps + (_GRID * region.radii_mm) @ region.axes.T
    values, steps_mm = sample(ct.crop(points_lps[_BODY], 3.0), points_lps), np.maximum(region.radii_mm, 1) / _STEPS
    if not ct.contains(points_lps[_REGION]).all():
        return Density(withheld=Remark("density-cut-off"))
    smooth = ndimage.gaussian_filter(values, _BLUR_MM / steps_mm, truncate=2.5)
    least_cement_hu = _CEMENT_HU + _OVER_BONE_HU * (region_of(region.level) == "cervical")
    if (smooth[_BODY] > least_cement_hu).sum() * steps_mm.prod() > _CEMENT_MM3:
        return Density(withheld=Remark("density-cement"), finding=Remark("cement"))
    if is_fractured:
        return Density(withheld=Remark("density-fracture"))
    if metal.streaks(region.centre_lps, region.axes, region.radii_mm):
        return Density(withheld=Remark("density-streaks"))

    usual = np.median(smooth[_BODY])
    noise_hu = np.median(np.abs(values - smooth)[_BODY])
    odd = np.abs(smooth - usual) > np.hypot(_ODD_HU + _ODD_SHARE * abs(usual), _ODD_PER_NOISE * noise_hu)
    odd = ndimage.maximum_filter(odd & _BODY & _CORE, 2 * np.rint(_HALO_MM / steps_mm).astype(int) + 1)
    even = _REGION & ~odd
    if even.sum() < _LEAST_EVEN * _REGION.sum():
        return Density(withheld=Remark("density-uneven"))
    return Density(float(values[even].mean()))


def without_outliers(densities: Mapping[str, Density]) -> dict[str, Density]:
    """A body that a lesion fills looks even, and only its neighbours give it away."""
    known = {level: own.hu for level, own in densities.items() if np.isfinite(own.hu) and is_of_trunk(level)}
    checked = dict(densities)
    for level, hu in known.items():
        near = [theirs for other, theirs in known.items() if 0 < abs(usual_index(other) - usual_index(level)) <= 2]
        nearest = np.clip(hu, min(near), max(near)) if len(near) > 1 else hu
        if abs(hu - nearest) > max(_OUTLIER_HU, _OUTLIER_SHARE * nearest):
            finding = Remark("dense-body") if hu > nearest else None
            checked[level] = Density(withheld=Remark("density-outlier"), finding=finding)
    return checked


def patient_level(densities: Mapping[str, Density]) -> str | None:
    """L1, or the nearest thoracic or lumbar level with a value; of two, the upper."""
    levels = [level for level, own in densities.items() if np.isfinite(own.hu) and is_of_trunk(level)]
    return min(levels, key=lambda level: abs(usual_index(level) - usual_index(_PATIENT_LEVEL)), default=None)
