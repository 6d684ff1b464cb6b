"""Whether given landmarks lie on vertebrae of a scan, as another patient's do not."""

from collections.abc import Sequence

import numpy as np

from vertebra_mrf.anatomy.codes import CORNER_ROWS, CORNERS
from vertebra_mrf.anatomy.landmarks import Vertebra
from vertebra_mrf.anatomy.poses import pose_of
from vertebra_mrf.geometry.pose import Pose
from vertebra_mrf.geometry.pyramid import shrink_ct
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.methods.spine.grids import MEDIUM_MM
from vertebra_mrf.methods.spine.pose_regression import PoseRegressor

_REACH_MM = 70.0
_MAX_GAP = 5.0  # canonical mm: the regressor stays within 4.2 of every reference vertebra
_MIN_LOG_ODDS = -2.0
_METAL_HU = 1950


def agreement_by_level(regressor: PoseRegressor, volume: Volume, vertebrae: Sequence[Vertebra]) -> dict[str, bool]:
    """For each whole body, whether the pose regressor, started there, finds a vertebra and stays on it.

    A body that holds metal or cement is not judged: there the user knows better.
    """
    whole = [(v, pose) for v in vertebrae if v.level and (pose := pose_of(v.points_lps))]
    if not whole:
        return {}
    given_lps = np.array([[vertebra.points_lps[code] for code in CORNERS] for vertebra, _ in whole])
    medium = shrink_ct(volume, MEDIUM_MM, given_lps, _REACH_MM)
    poses = Pose(*map(np.array, zip(*(vars(pose).values() for _, pose in whole), strict=True)))
    found = regressor(medium, regressor(medium, poses).poses)
    gaps = np.linalg.norm(found.points_lps[:, CORNER_ROWS] - given_lps, axis=2).mean(axis=1) / poses.scale
    agrees = (gaps < _MAX_GAP) & (found.log_odds > _MIN_LOG_ODDS)
    return {
        vertebra.level: bool(agree)
        for (vertebra, _), agree, points_lps in zip(whole, agrees, given_lps, strict=True)
        if agree or medium.crop(points_lps, 10).voxels_kji.max() < _METAL_HU
    }
