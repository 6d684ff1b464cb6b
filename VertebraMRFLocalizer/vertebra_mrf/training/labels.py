"""A case's labels as arrays, with the unlabelled points filled in so that every vertebra has a pose."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vertebra_mrf.anatomy.codes import STANDARD_CODES, THESIS_CODES
from vertebra_mrf.anatomy.frames import axes_of, nearest_rotation
from vertebra_mrf.anatomy.levels import LEVELS, USUAL_LEVELS, usual_index
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.dataset import Case
from vertebra_mrf.refinement.poses import Poses, poses_of

MIN_EXAMPLES = 3


@dataclass(frozen=True, eq=False)
class Labels:
    """One scan's vertebrae from head to foot. Only `known` points were labelled; the rest are never targets."""

    levels: tuple[str, ...]
    points_lps: np.ndarray
    known: np.ndarray

    @property
    def poses(self) -> Poses:
        return poses_of(self.points_lps)

    @property
    def level_indices(self) -> np.ndarray:
        return np.array([usual_index(level) for level in self.levels])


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
    """(usual levels, codes, 3) millimetres in the vertebra's frame. Rare levels borrow from their neighbours."""
    places, shapes = [], []
    for case in cases:
        levels, points_lps = _arrays(case, codes)
        whole = np.isfinite(points_lps[:, :6]).all(axis=(1, 2))
        if whole.any():
            poses = poses_of(points_lps[whole])
            shapes.append((points_lps[whole] - poses.centres_lps[:, None]) @ poses.axes)
            places.extend(usual_index(level) for level, keep in zip(levels, whole, strict=True) if keep)
    stacked = np.concatenate(shapes)
    seen = np.isfinite(stacked[..., 0])
    for code, count in zip(codes, seen.sum(axis=0), strict=True):
        if not count:
            raise InputError(f"Landmark {code} is never labelled on a vertebra that has all six standard points.")
    weights = 0.15 ** np.abs(np.arange(len(USUAL_LEVELS))[:, None] - places)
    return np.einsum("ln,nkd->lkd", weights, np.nan_to_num(stacked)) / (weights @ seen)[..., None]


def labels_of(case: Case, codes: tuple[str, ...], shapes_mm: np.ndarray) -> Labels:
    """Gaps are filled from the level's mean shape, turned like the nearest whole vertebra where the points leave doubt."""
    levels, points_lps = _arrays(case, codes)
    known = np.isfinite(points_lps[..., 0])
    whole = np.flatnonzero(known[:, :6].all(axis=1))
    for n, level in enumerate(levels):
        shape = shapes_mm[usual_index(level)]
        neighbour = axes_of(points_lps[whole[np.argmin(abs(whole - n))]]) if len(whole) else np.eye(3)
        weights = known[n] * np.where(np.arange(len(codes)) < 4, 1, 0.1)
        source, target = (weights @ p / weights.sum() for p in (shape, np.nan_to_num(points_lps[n])))
        moved = np.nan_to_num(points_lps[n] - target) * weights[:, None]
        turn = nearest_rotation(moved.T @ (shape - source) + 30 * neighbour)
        points_lps[n, ~known[n]] = ((shape - source) @ turn.T + target)[~known[n]]
    return Labels(levels, points_lps, known)


def _arrays(case: Case, codes: tuple[str, ...]) -> tuple[tuple[str, ...], np.ndarray]:
    vertebrae = sorted(
        (v for v in case.vertebrae if v.level and len(v.points_lps) >= 2), key=lambda v: LEVELS.index(v.level)
    )
    points = [[v.points_lps.get(code, np.full(3, np.nan)) for code in codes] for v in vertebrae]
    return tuple(v.level for v in vertebrae), np.array(points).reshape(-1, len(codes), 3)
