"""Two neighbours cannot share a process. Each is placed on its own, so now and then one takes the other's."""

import numpy as np

from vertebra_mrf.anatomy.codes import CORNER_ROWS
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.methods.spine.point_regression import PointGroup, Refined, refine_points

_TOO_CLOSE = 0.25  # of the distance between the two centres
_RETRY_STRIDE = 0.8
_DOUBT = 3.0  # times the expected error: either of the two may have been the wrong one


def separated(groups: tuple[PointGroup, ...], fine: Volume, refined: Refined, expected_lps: np.ndarray) -> Refined:
    """Where two tips coincide, try the upper one a process higher and the lower one a process lower."""
    points_lps, expected_mm = refined.points_lps.copy(), refined.expected_mm.copy()
    centres_lps = points_lps[:, CORNER_ROWS].mean(axis=1)
    for upper, stride_mm in enumerate(np.diff(centres_lps, axis=0)):
        pair, near_mm = [upper, upper + 1], _TOO_CLOSE * np.linalg.norm(stride_mm)
        for code in np.delete(np.arange(points_lps.shape[1]), CORNER_ROWS):
            old_lps = points_lps[pair, code]
            if np.linalg.norm(old_lps[0] - old_lps[1]) > near_mm:
                continue
            starts_lps = points_lps[pair]
            starts_lps[:, code] += np.outer([-_RETRY_STRIDE, _RETRY_STRIDE], stride_mm)
            retry = refine_points(
                groups, fine, starts_lps[None], np.tile(np.arange(starts_lps.shape[1]) != code, (2, 1))
            )
            new_lps = retry.points_lps[:, code]
            free = np.linalg.norm(new_lps[:, None] - points_lps[:, code], axis=2).min(axis=1) > near_mm
            new_mm, old_mm = (np.linalg.norm(p - expected_lps[pair, code], axis=1) for p in (new_lps, old_lps))
            costs = np.log(retry.expected_mm[:, code] / expected_mm[pair, code]) + (new_mm - old_mm) / 10
            if free.any():
                moved = int(np.where(free, costs, np.inf).argmin())
                points_lps[pair[moved], code] = new_lps[moved]
                expected_mm[pair[moved], code] = retry.expected_mm[moved, code]
            expected_mm[pair, code] *= _DOUBT
    return Refined(points_lps, expected_mm, refined.scatter_mm)
