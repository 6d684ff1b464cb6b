"""A scan at the resolutions that the stages work at."""

import numpy as np

from vertebra_mrf.geometry.pyramid import Pyramid, shrink_ct
from vertebra_mrf.geometry.sampling import resample_box
from vertebra_mrf.geometry.volume import AIR_HU, Volume, box_corners, filled_box

FINE_MM, MEDIUM_MM, COARSE_MM = 1.0, 2.0, 4.0
_FINE_MARGIN_MM = 30
_SOFT_HU, _POSSIBLE_MEDIAN_HU, _USUAL_MEDIAN_HU = (-300, 500), (-110, 105), (0, 60)
_TISSUE_HU = -50  # above fat, below fatty marrow


def medium_pyramid(volume: Volume) -> Pyramid:
    """Making it is the only pass over all of the native voxels."""
    return Pyramid(shrink_ct(volume, MEDIUM_MM))


def levelled_pyramid(volume: Volume) -> Pyramid:
    """`medium_pyramid` with soft tissue brought back to its usual values, which cone-beam CT can miss by 200 HU."""
    pyramid = medium_pyramid(volume)
    values_hu = pyramid.base.voxels_kji[::2, ::2, ::2]
    soft_hu = values_hu[(values_hu > _SOFT_HU[0]) & (values_hu < _SOFT_HU[1])]
    if len(soft_hu) and not _POSSIBLE_MEDIAN_HU[0] < (median_hu := np.median(soft_hu)) < _POSSIBLE_MEDIAN_HU[1]:
        pyramid.base.voxels_kji[...] -= median_hu - np.clip(median_hu, *_USUAL_MEDIAN_HU)
    return pyramid


def fine_volume(volume: Volume, points_lps: np.ndarray) -> Volume:
    """The surroundings of some points, with the noise of very small voxels averaged away."""
    return shrink_ct(volume, FINE_MM, points_lps, _FINE_MARGIN_MM)


def search_grid(coarse: Volume, axes: np.ndarray) -> tuple[Volume, np.ndarray]:
    """An isotropic grid along `axes` round all tissue, and the flat indices of voxels that could be a body's centre."""
    box = filled_box(coarse.voxels_kji > _TISSUE_HU)[::-1]
    low, high = np.array([(span.start, span.stop - 1) for span in box]).T
    corners_mm = coarse.to_lps(box_corners(low, high)) @ np.linalg.inv(axes).T
    low_mm, high_mm = corners_mm.min(axis=0), corners_mm.max(axis=0)
    grid = resample_box(coarse, np.zeros(3), axes, low_mm, high_mm, COARSE_MM, outside=AIR_HU)
    return grid, np.flatnonzero(grid.voxels_kji > _TISSUE_HU)
