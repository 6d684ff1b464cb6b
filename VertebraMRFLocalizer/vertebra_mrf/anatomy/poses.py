"""A vertebra's own frame: x to its left, y to its back, z up, so that upright it equals LPS."""

from collections.abc import Mapping

import numpy as np

from vertebra_mrf.anatomy.codes import CORNER_ROWS, CORNERS, THESIS_CODES, TRANSVERSE_TIPS, rows_of
from vertebra_mrf.geometry.frames import nearest_rotation, unit
from vertebra_mrf.geometry.pose import Pose

_UNIT_BODY_RADIUS_MM = 17.0  # centre to corner of a mid-thoracic body
_SCALE_POWER = 0.7  # the processes grow less than the body does from neck to loin
_SCALE_RANGE = (0.4, 1.8)
_HALF_SPAN_MM = 30.0


def poses_of(points_lps: np.ndarray) -> Pose:
    """Fit a pose to each (..., codes, 3) complete set of points. Longer spans weigh more: an error turns them less."""
    ps, as_, pi, ai, lt, rt = np.moveaxis(points_lps[..., rows_of("PS", "AS", "PI", "AI", "LT", "RT"), :], -2, 0)
    axes = nearest_rotation(np.stack([lt - rt, (ps + pi - as_ - ai) / 2, (ps + as_ - pi - ai) / 8], axis=-1))
    corners_lps = points_lps[..., CORNER_ROWS, :]
    radii_mm = np.sqrt(corners_lps.var(axis=-2).sum(axis=-1))
    scale = np.clip((radii_mm / _UNIT_BODY_RADIUS_MM) ** _SCALE_POWER, *_SCALE_RANGE)
    return Pose(corners_lps.mean(axis=-2), axes, np.asarray(scale))


def pose_of(points_lps: Mapping[str, np.ndarray]) -> Pose | None:
    """Fit a pose to landmarks by code; None without the four corners.

    Without both transverse tips, left is the normal of the corners' plane.
    """
    if any(code not in points_lps for code in CORNERS):
        return None
    points = {code: np.asarray(point, float) for code, point in points_lps.items()}
    if any(code not in points for code in TRANSVERSE_TIPS):
        ps, as_, pi, ai = points["PS"], points["AS"], points["PI"], points["AI"]
        left_mm = _HALF_SPAN_MM * unit(np.cross(ps + pi - as_ - ai, ps + as_ - pi - ai))
        points |= {"LT": left_mm, "RT": -left_mm}
    return poses_of(np.array([points[code] for code in THESIS_CODES]))
