"""Scans as they might have been taken, each with the map that takes its reference points along."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from vertebra_mrf.anatomy.landmarks import as_point
from vertebra_mrf.geometry.volume import Volume, from_matvec


def moved(case, volume, matrix):
    """The same voxels under a header that puts them elsewhere."""

    def to(point):
        return None if point is None else as_point(matrix[:3, :3] @ point + matrix[:3, 3])

    vertebrae = tuple(
        replace(v, landmarks=tuple(replace(m, position_lps=to(m.position_lps)) for m in v.landmarks))
        for v in case.vertebrae
    )
    centres = {level: np.array(to(centre)) for level, centre in case.rough_centres_lps.items()}
    case = replace(case, vertebrae=vertebrae, rough_centres_lps=centres)
    return case, Volume(volume.voxels_kji, matrix @ volume.ijk_to_lps)


def turned(case, volume, axis, degrees):
    return moved(case, volume, from_matvec(Rotation.from_euler(axis, degrees, degrees=True).as_matrix(), np.zeros(3)))


def noisy(case, volume, sigma_hu):
    noise = np.random.default_rng(0).standard_normal(volume.voxels_kji.shape, np.float32) * sigma_hu
    return case, Volume(volume.voxels_kji + noise, volume.ijk_to_lps)


def less_dense(case, volume, share):
    """Whatever lies above soft tissue loses a share of its excess."""
    voxels = volume.voxels_kji.astype(np.float32)
    return case, Volume(voxels - share * np.maximum(voxels - 40, 0), volume.ijk_to_lps)


def cut_to(case, volume, levels, margin_mm=3):
    """The axial slab of some vertebral bodies. The references keep what still lies in it."""
    bodies = [v.points_lps for v in case.vertebrae if v.level in levels]
    heights = [p[2] for points in bodies for code, p in points.items() if code in ("PS", "AS", "PI", "AI")]
    low, high = volume.bounds_lps
    slab = volume.crop(np.array([[*low[:2], min(heights) - margin_mm], [*high[:2], max(heights) + margin_mm]]), 0)

    def shown(mark):
        return mark if mark.position_lps and slab.contains(mark.position_lps) else replace(mark, position_lps=None)

    centres = {level: centre for level, centre in case.rough_centres_lps.items() if slab.contains(centre)}
    vertebrae = tuple(
        replace(v, landmarks=tuple(map(shown, v.landmarks))) for v in case.vertebrae if v.level in centres
    )
    return replace(case, vertebrae=vertebrae, rough_centres_lps=centres), slab
