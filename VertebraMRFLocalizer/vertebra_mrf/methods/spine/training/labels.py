"""A case's labels as arrays, with the unlabelled points filled in so that every vertebra has a pose."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vertebra_mrf.anatomy.codes import (
    CORNER_ROWS,
    STANDARD_CODES,
    THESIS_CODES,
    THESIS_ROWS,
    are_corners,
    mirrored_code,
    rows_of,
)
from vertebra_mrf.anatomy.landmarks import Vertebra
from vertebra_mrf.anatomy.levels import LEVELS, USUAL_LEVELS, usual_index
from vertebra_mrf.anatomy.poses import poses_of
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.dataset import Case
from vertebra_mrf.geometry.frames import nearest_rotation
from vertebra_mrf.geometry.pose import Pose

MIN_EXAMPLES = 3
_NEIGHBOUR_WEIGHT = 0.15


@dataclass(frozen=True, eq=False)
class Labels:
    """One scan's vertebrae from head to foot. Only `known` points were labelled; the rest are never targets."""

    levels: tuple[str, ...]
    points_lps: np.ndarray
    known: np.ndarray

    def only(self, levels: tuple[str, ...]) -> "Labels":
        rows = [n for n, level in enumerate(self.levels) if level in levels]
        return Labels(tuple(self.levels[n] for n in rows), self.points_lps[rows], self.known[rows])

    @cached_property
    def poses(self) -> Pose:
        return poses_of(self.points_lps)

    @property
    def level_indices(self) -> np.ndarray:
        return np.array([usual_index(level) for level in self.levels])

    @property
    def has_neighbour(self) -> np.ndarray:
        """(n, 2): whether the next vertebra up and down is labelled too."""
        gaps_mm = np.linalg.norm(np.diff(self.poses.centre_lps, axis=0), axis=1)
        joined = (np.diff(self.level_indices) <= 1) | (gaps_mm < 1.7 * self.heights_mm[1:])
        return np.column_stack([np.r_[False, joined], np.r_[joined, False]])

    @property
    def heights_mm(self) -> np.ndarray:
        ps, as_, pi, ai = self.points_lps[:, CORNER_ROWS].swapaxes(0, 1)
        return np.linalg.norm(ps + as_ - pi - ai, axis=1) / 2

    @property
    def neighbours_lps(self) -> np.ndarray:
        """(n, 2, 3) centres of the next vertebra up and down; a body and a disc away where that is not labelled."""
        poses = self.poses
        step = poses.axes[:, :, 2] * 1.3 * self.heights_mm[:, None]
        guessed = poses.centre_lps[:, None] + np.stack([step, -step], axis=1)
        labelled = np.stack([np.roll(poses.centre_lps, shift, axis=0) for shift in (1, -1)], axis=1)
        return np.where(self.has_neighbour[..., None], labelled, guessed)

    def surely_no_centre(self, points_lps: np.ndarray, clearance: float = 11) -> np.ndarray:
        """Which (m, 3) points are safe negatives. Past the last label, the spine may go on within a wide cone."""
        poses = self.poses
        safe = np.ones(len(points_lps), bool)
        squares = (points_lps**2).sum(axis=1)
        for n, (level, centre) in enumerate(zip(self.levels, poses.centre_lps, strict=True)):
            squared_mm = squares - 2 * points_lps @ centre + centre @ centre
            safe &= squared_mm > (clearance * poses.scale[n]) ** 2
            for sign, labelled in zip((1, -1), self.has_neighbour[n], strict=True):
                if not labelled and (level, sign) not in (("C2", 1), ("S1", -1)):
                    along_mm = sign * (points_lps - centre) @ poses.axes[n, :, 2]
                    in_cone = squared_mm - along_mm**2 < (15 + 0.9 * along_mm) ** 2
                    safe &= ~(in_cone & (along_mm > 0))
        return safe


def mirror_partners(shapes_mm: np.ndarray) -> np.ndarray:
    """For each code, the one that it becomes in a mirror (itself on the midline), or -1. Users' codes are data too."""
    shape = shapes_mm.mean(axis=0)
    gaps_mm = np.linalg.norm(shape[:, None] * (-1, 1, 1) - shape, axis=2)
    partners = np.where(gaps_mm.min(axis=1) < 6, gaps_mm.argmin(axis=1), -1)
    partners[THESIS_ROWS] = rows_of(*map(mirrored_code, THESIS_CODES))
    return np.where(partners[partners] == np.arange(len(shape)), partners, -1)


def codes_of(cases: Sequence[Case]) -> tuple[str, ...]:
    """The codes that the cases hold, the thesis's six first."""
    labelled = [v.points_lps for case in cases for v in case.vertebrae if v.level]
    whole = sum(all(code in points for code in THESIS_CODES) for points in labelled)
    if whole < MIN_EXAMPLES:
        raise InputError(
            f"The data set has too few examples: {whole} vertebra(e) with all of {', '.join(THESIS_CODES)}, "
            f"and a model needs at least {MIN_EXAMPLES}."
        )
    found = {code for points in labelled for code in points}
    return (*(code for code in STANDARD_CODES if code in found), *sorted(found - set(STANDARD_CODES)))


def mean_shapes(cases: Sequence[Case], codes: tuple[str, ...]) -> np.ndarray:
    """(usual levels, codes, 3) millimetres in the vertebra's frame."""
    places: list[int] = []
    shapes = []
    for case in cases:
        levels, points_lps = _arrays(case.vertebrae, codes)
        whole = np.isfinite(points_lps[:, THESIS_ROWS]).all(axis=(1, 2))
        if whole.any():
            poses = poses_of(points_lps[whole])
            shapes.append((points_lps[whole] - poses.centre_lps[:, None]) @ poses.axes)
            places.extend(usual_index(level) for level, keep in zip(levels, whole, strict=True) if keep)
    stacked = np.concatenate(shapes)
    for code, count in zip(codes, np.isfinite(stacked[..., 0]).sum(axis=0), strict=True):
        if not count:
            raise InputError(f"Landmark {code} is never labelled on a vertebra that has all six standard points.")
    return level_means(np.array(places), stacked)


def level_means(places: np.ndarray, points_mm: np.ndarray) -> np.ndarray:
    """(usual levels, codes, 3) means of (n, codes, 3) points, NaN if unknown. Rare levels borrow from others."""
    weights = _NEIGHBOUR_WEIGHT ** np.abs(np.arange(len(USUAL_LEVELS))[:, None] - places)
    return (
        np.einsum("ln,nkd->lkd", weights, np.nan_to_num(points_mm))
        / (weights @ np.isfinite(points_mm[..., 0]))[..., None]
    )


def labels_of(vertebrae: Sequence[Vertebra], codes: tuple[str, ...], shapes_mm: np.ndarray) -> Labels:
    """Gaps are filled from the level's mean shape, turned like the nearest whole vertebra if in doubt."""
    levels, points_lps = _arrays(vertebrae, codes)
    known = np.isfinite(points_lps[..., 0])
    whole = np.flatnonzero(known[:, THESIS_ROWS].all(axis=1))
    for n, level in enumerate(levels):
        shape = shapes_mm[usual_index(level)]
        neighbour = poses_of(points_lps[whole[np.argmin(abs(whole - n))]]).axes if len(whole) else np.eye(3)
        weights = known[n] * np.where(are_corners(codes), 1, 0.1)
        source, target = (weights @ p / weights.sum() for p in (shape, np.nan_to_num(points_lps[n])))
        moved = np.nan_to_num(points_lps[n] - target) * weights[:, None]
        turn = nearest_rotation(moved.T @ (shape - source) + 30 * neighbour)
        points_lps[n, ~known[n]] = ((shape - source) @ turn.T + target)[~known[n]]
    return Labels(levels, points_lps, known)


def _arrays(vertebrae: Sequence[Vertebra], codes: tuple[str, ...]) -> tuple[tuple[str, ...], np.ndarray]:
    vertebrae = sorted(
        (v for v in vertebrae if v.level and len(v.points_lps) >= 2), key=lambda v: LEVELS.index(v.level)
    )
    points = [[v.points_lps.get(code, np.full(3, np.nan)) for code in codes] for v in vertebrae]
    return tuple(v.level for v in vertebrae), np.array(points).reshape(-1, len(codes), 3)
