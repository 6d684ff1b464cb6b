"""Whether a scan seems to be contrast-enhanced, which raises the density of trabecular bone."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from vertebra_mrf.anatomy.levels import usual_index
from vertebra_mrf.geometry.sampling import resample_box
from vertebra_mrf.geometry.volume import Volume, box_corners
from vertebra_mrf.measurements.density import DensityRegion

_FIRST, _LAST = "T5", "L3"
_LOW_MM, _HIGH_MM = np.array([-22.0, -62.0, -3.0]), np.array([52.0, 14.0, 3.0])  # left, back and up of the body
_STEP_MM, _VESSEL_VOXELS = 2.0, 5
_CLEAR_OF_BODY = np.array([2.3, 2.5])  # in radii of the density region
_BLOOD_FROM_HU, _PLAIN_TO_HU, _ENHANCED_FROM_HU = 15.0, 62.0, 78.0


def seems_enhanced(ct: Volume, regions: Sequence[DensityRegion]) -> bool | None:
    """By the aorta: the brightest even patch in front and to the left of the bodies. None if that does not tell."""
    along_aorta = [r for r in regions if usual_index(_FIRST) <= usual_index(r.level) <= usual_index(_LAST)]
    blood_hu = [hu for region in along_aorta if (hu := _blood_hu(ct, region)) > _BLOOD_FROM_HU]
    if len(blood_hu) > 1 and (usual_hu := np.median(blood_hu)) > _ENHANCED_FROM_HU:
        return True
    is_plain = len(blood_hu) > max(1, len(along_aorta) / 2) and usual_hu < _PLAIN_TO_HU
    return False if is_plain else ct.contrast_given or None


def _blood_hu(ct: Volume, region: DensityRegion) -> float:
    """Zero if the scan does not reach as far in front of the body as the aorta does."""
    near = ct.crop(region.centre_lps + box_corners(_LOW_MM, _HIGH_MM) @ region.axes.T, 1)
    slab = resample_box(near, region.centre_lps, region.axes, _LOW_MM, _HIGH_MM, _STEP_MM, outside=-1000)
    plane = ndimage.uniform_filter(slab.voxels_kji.mean(axis=0), 2)
    y, x = np.indices(plane.shape) * _STEP_MM + _LOW_MM[1::-1, None, None]
    if np.mean(plane[(np.abs(x - 8) < 15) & (y > -42) & (y < -30)] < -950) > 0.5:
        return 0.0
    half_mm = np.maximum(_CLEAR_OF_BODY * region.radii_mm[:2], 1)
    plane[np.hypot(x / half_mm[0], np.minimum(y, 0) / half_mm[1]) < 1] = -1000
    floors = ndimage.minimum_filter(plane, _VESSEL_VOXELS, mode="constant", cval=-1000)
    return float(ndimage.uniform_filter(plane, _VESSEL_VOXELS).flat[floors.argmax()])
