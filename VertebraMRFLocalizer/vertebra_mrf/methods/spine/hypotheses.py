"""The distinct places where each landmark may lie: the labels of the whole spine's MRF."""

from collections import ChainMap
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from vertebra_mrf.anatomy.codes import CORNERS, TRANSVERSE_TIPS
from vertebra_mrf.anatomy.poses import poses_of
from vertebra_mrf.geometry.pose import Pose
from vertebra_mrf.geometry.sampling import resample_box
from vertebra_mrf.geometry.volume import Volume, from_matvec
from vertebra_mrf.matching.geometry import edge_lengths
from vertebra_mrf.matching.matcher import Matcher
from vertebra_mrf.methods.spine.point_regression import ROUGH, PointGroup, regress
from vertebra_mrf.threads import thread_map

_BOX_STEP_MM, _BOX_MARGIN_MM, _BOX_REACH_MM = 2.0, 16.0, 120.0
_BOX_SCALE = 1.2  # the matcher's radii suit a vertebra of about T12's size

# In canonical mm.
_SAME_PLACE, _NEW_PEAK = 2.5, 4.0
_WALL_SHIFT, _PROCESS_SHIFT, _RIB_SHIFT = 5.0, 10.0, 11.0

_PEAKS = 2
_POSTERIOR_REACH_MM = 2.1
_LEAST_POSTERIOR = 1e-4


@dataclass(frozen=True, eq=False)
class Box:
    """The voxels round a vertebra in its own frame, so that the matcher sees every one upright and equally large."""

    volume: Volume
    pose: Pose


def box_round(fine: Volume, expected_lps: np.ndarray) -> Box:
    pose = poses_of(expected_lps)
    pose = replace(pose, scale=pose.scale / _BOX_SCALE)
    expected_mm = pose.to_canonical(expected_lps).clip(-_BOX_REACH_MM, _BOX_REACH_MM)
    low_mm, high_mm = expected_mm.min(axis=0) - _BOX_MARGIN_MM, expected_mm.max(axis=0) + _BOX_MARGIN_MM
    sampled = resample_box(fine, pose.centre_lps, pose.scaled_axes, low_mm, high_mm, _BOX_STEP_MM)
    return Box(Volume(sampled.voxels_kji, from_matvec(_BOX_STEP_MM * np.eye(3), low_mm)), pose)


@dataclass(frozen=True, eq=False)
class Hypotheses:
    """One entry for each place: its vertebra's row, its landmark's column, and the regressor's expected error there."""

    rows: np.ndarray
    columns: np.ndarray
    points_lps: np.ndarray
    expected_mm: np.ndarray
    posteriors: np.ndarray

    def __getitem__(self, chosen: np.ndarray) -> "Hypotheses":
        return Hypotheses(*(values[chosen] for values in vars(self).values()))

    def __add__(self, other: "Hypotheses") -> "Hypotheses":
        return Hypotheses(*(np.concatenate([mine, vars(other)[name]]) for name, mine in vars(self).items()))

    def of(self, row: int, column: int) -> np.ndarray:
        return np.flatnonzero((self.rows == row) & (self.columns == column))


def starts_at(rows: np.ndarray, columns: np.ndarray, points_lps: np.ndarray) -> Hypotheses:
    return Hypotheses(rows, columns, points_lps, *np.ones((2, len(rows))))


def propose(
    matcher: Matcher,
    groups: Sequence[PointGroup],
    fine: Volume,
    boxes: Sequence[Box],
    codes: tuple[str, ...],
    expected_lps: np.ndarray,
    free: np.ndarray,
) -> Hypotheses:
    """Refine, for each `free` point, the pose's guess, its usual rivals, and the boosting tree's best other peaks."""
    poses = poses_of(expected_lps)

    def settled(starts: Hypotheses) -> Hypotheses:
        for _ in range(2):
            moved = regress(
                groups, fine, starts.columns, replace(poses[starts.rows], centre_lps=starts.points_lps), ROUGH
            )
            starts = _distinct(replace(starts, points_lps=moved.points_lps, expected_mm=moved.expected_mm), poses)
        return starts

    shifts = [(row, column, shift) for row, column in np.argwhere(free) for shift in _shifts(codes[column])]
    rows, columns, shifts_mm = map(np.array, zip(*shifts, strict=True))
    shifts_lps = np.einsum("nij,nj->ni", poses.scaled_axes[rows], shifts_mm)
    found = settled(starts_at(rows, columns, expected_lps[rows, columns] + shifts_lps))

    def searched(column: int) -> dict[tuple[int, int], tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """By node, the voxels that the tree judged, their posteriors, and the places that are known already."""
        rows = np.flatnonzero(free[:, column]).tolist()
        starts_lps = (np.vstack([expected_lps[row, column], found.points_lps[found.of(row, column)]]) for row in rows)
        places_mm = [boxes[row].pose.to_canonical(own) for row, own in zip(rows, starts_lps, strict=True)]
        own = matcher.posterior_fields(codes[column], [boxes[row].volume for row in rows], places_mm)
        return {(row, column): (*own[n], places_mm[n][1:]) for n, row in enumerate(rows)}

    fields = dict(ChainMap(*thread_map(searched, np.flatnonzero(free.any(axis=0)).tolist())))
    floor = matcher.model.settings.min_posterior
    peaks = [
        (row, column, point_lps)
        for (row, column), (points_mm, posteriors, known_mm) in fields.items()
        for point_lps in boxes[row].pose.to_lps(_peaks(points_mm, posteriors, known_mm, floor))
    ]
    if peaks:
        found = _distinct(found + settled(starts_at(*map(np.array, zip(*peaks, strict=True)))), poses)

    for (row, column), (points_mm, posteriors, _) in fields.items():
        own = found.of(row, column)
        near = edge_lengths(boxes[row].pose.to_canonical(found.points_lps[own]), points_mm) < _POSTERIOR_REACH_MM
        found.posteriors[own] = (near * posteriors).max(axis=1, initial=_LEAST_POSTERIOR)
    return found


def _shifts(code: str) -> list[tuple[float, float, float]]:
    """From the pose's guess: itself, then where the point lies if the body has collapsed or a neighbour misled."""
    if code in CORNERS:
        return [(0, 0, 0), (0, 0, -_WALL_SHIFT if code.endswith("S") else _WALL_SHIFT)]
    shifts = [(0.0, 0.0, 0.0), (0.0, 0.0, _PROCESS_SHIFT), (0.0, 0.0, -_PROCESS_SHIFT)]
    if code in TRANSVERSE_TIPS:  # the guess may lie on a rib
        shifts.append((-_RIB_SHIFT if code == "LT" else _RIB_SHIFT, 0, 0))
    return shifts


def _peaks(points_mm: np.ndarray, posteriors: np.ndarray, known_mm: np.ndarray, floor: float) -> np.ndarray:
    """The likeliest of the points that lie clear of the known places and of each other."""
    peaks_mm, newest_mm, scores = np.empty((0, 3)), known_mm, posteriors * (posteriors > floor)
    for _ in range(_PEAKS):
        scores = scores * (edge_lengths(newest_mm, points_mm).min(axis=0) > _NEW_PEAK * _BOX_SCALE)
        if not scores.any():
            break
        newest_mm = points_mm[None, scores.argmax()]
        peaks_mm = np.concatenate([peaks_mm, newest_mm])
    return peaks_mm


def _distinct(found: Hypotheses, poses: Pose) -> Hypotheses:
    """Of a landmark's hypotheses at one place, the one with the least expected error."""
    found = found[np.lexsort((found.expected_mm, found.columns, found.rows))]
    repeated = np.zeros(len(found.rows), bool)
    for back in range(1, len(repeated)):
        same = (found.rows[back:] == found.rows[:-back]) & (found.columns[back:] == found.columns[:-back])
        if not same.any():
            break
        gaps = (
            np.linalg.norm(found.points_lps[back:] - found.points_lps[:-back], axis=1) / poses.scale[found.rows[back:]]
        )
        repeated[back:] |= same & (gaps < _SAME_PLACE)
    return found[~repeated]
