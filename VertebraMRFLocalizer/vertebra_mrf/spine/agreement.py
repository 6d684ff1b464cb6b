"""Whether given landmarks lie on vertebrae of a scan, as another patient's do not."""

from collections.abc import Sequence

import numpy as np

from vertebra_mrf.anatomy.codes import CORNERS
from vertebra_mrf.anatomy.frames import frame_of
from vertebra_mrf.landmarks import Vertebra
from vertebra_mrf.refinement.pose_regression import PoseRegressor
from vertebra_mrf.refinement.poses import poses_of
from vertebra_mrf.spine.pyramid import MEDIUM_MM
from vertebra_mrf.volume.grid import Volume
from vertebra_mrf.volume.shrinking import CT_RANGE_HU, shrink

_REACH_MM = 70.0
_MAX_GAP = 5.0  # canonical mm: the regressor stays within 4.2 of every reference vertebra
_MIN_LOG_ODDS = -2.0
_METAL_HU = 1950


def agreement_by_level(regressor: PoseRegressor, volume: Volume, vertebrae: Sequence[Vertebra]) -> dict[str, bool]:
    """For each whole body, whether the pose regressor, started there, finds a vertebra and stays on it.

    A body that holds metal or cement is not judged: there the user knows better.
    """
    frames = {v.level: (v.points_lps, frame) for v in vertebrae if v.level and (frame := frame_of(v.points_lps))}
    if not frames:
        return {}
    given_lps = np.array(
        [
            [*(points[code] for code in CORNERS), centre + 30 * axes[:, 0], centre - 30 * axes[:, 0]]
            for points, (centre, axes) in frames.values()
        ]
    )
    medium = shrink(volume.crop(given_lps, _REACH_MM), MEDIUM_MM, value_range=CT_RANGE_HU)
    poses = poses_of(given_lps)
    found = regressor(medium, regressor(medium, poses).poses)
    gaps = np.linalg.norm(found.points_lps[:, :4] - given_lps[:, :4], axis=2).mean(axis=1) / poses.sizes
    agrees = (gaps < _MAX_GAP) & (found.log_odds > _MIN_LOG_ODDS)
    return {
        level: bool(agree)
        for level, agree, points_lps in zip(frames, agrees, given_lps, strict=True)
        if agree or medium.crop(points_lps[:4], 10).voxels_kji.max() < _METAL_HU
    }
