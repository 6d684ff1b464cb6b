"""Where the parts of vertebrae and discs lie, judged from their landmarks."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from vertebra_mrf.anatomy.codes import CORNERS, STANDARD_CODES, THESIS_CODES
from vertebra_mrf.anatomy.landmarks import Vertebra
from vertebra_mrf.anatomy.levels import LEVELS, usual_index
from vertebra_mrf.anatomy.poses import poses_of
from vertebra_mrf.geometry.frames import nearest_rotation
from vertebra_mrf.learning.simulation.patient import Patient

# An adult's sizes in mm, in the vertebra's frame; levels between are interpolated. Tips and bodies are medians of
# our landmarks, and pedicles follow ImFusion's keypoints. Widths are estimates.
# Body: depth, height, width. Transverse tip: x, y, z. Spinous tip: y, z. Pedicle: x.
_TYPICAL_MM = {
    "C3": (15, 13, 22, 24, 4, 0, 33, -9, 14),
    "C6": (17, 11, 25, 28, 6, 3, 42, -6, 14),
    "C7": (16, 14, 27, 36, 10, 4, 55, -11, 15),
    "T1": (16, 15, 29, 36, 21, 9, 49, -18, 15),
    "T3": (19, 16, 27, 32, 33, 6, 48, -22, 11),
    "T6": (23, 17, 28, 31, 38, 5, 45, -33, 11),
    "T9": (27, 19, 33, 30, 42, 3, 57, -24, 12),
    "T12": (29, 24, 40, 24, 35, 1, 58, -11, 15),
    "L1": (30, 25, 42, 38, 35, 3, 64, -10, 15),
    "L3": (33, 26, 46, 46, 35, 3, 68, -13, 16),
    "L5": (31, 25, 50, 49, 26, 4, 58, -17, 21),
}
_UPRIGHT_PRIOR_MM2 = 2.0  # settles the turn that two points leave open
_THINNEST_DISC_MM = 1.5
_LONGEST_DISC_SHARE = 1.2  # of a body's depth; a wider gap hides an unlabelled vertebra
_OUTLINE_POWER = 2.5  # a body's outline is between an ellipse and a rectangle


@dataclass(frozen=True, eq=False)
class Frame:
    """An origin, and axes in columns: x to the left, y to the back, z up."""

    centre_lps: np.ndarray
    axes: np.ndarray

    def to_local(self, points_lps: np.ndarray) -> np.ndarray:
        return (points_lps - self.centre_lps) @ self.axes

    def to_lps(self, points_mm: np.ndarray | tuple[float, float, float]) -> np.ndarray:
        return np.asarray(points_mm) @ self.axes.T + self.centre_lps

    def rows_to_local(self, rows_lps: np.ndarray) -> np.ndarray:
        """`to_local` for many float32 points, as (3, n)."""
        return self.axes.T.astype(np.float32) @ (rows_lps - self.centre_lps.astype(np.float32)[:, None])


@dataclass(frozen=True, eq=False)
class Shape(Frame):
    """A vertebra. `points_mm` has all standard landmarks in its frame, those not `known` at their typical place.

    `scale` is its size as a share of a typical adult's.
    """

    level: str
    points_mm: dict[str, np.ndarray]
    known: frozenset[str]
    scale: float
    half_width_mm: float
    pedicle_x_mm: float

    @property
    def is_whole(self) -> bool:
        return self.known.issuperset(CORNERS)

    @property
    def half_depth_mm(self) -> float:
        ps, as_, pi, ai = (self.points_mm[code][1] for code in CORNERS)
        return float(ps + pi - as_ - ai) / 4

    @property
    def height_mm(self) -> float:
        ps, as_, pi, ai = (self.points_mm[code][2] for code in CORNERS)
        return float(ps + as_ - pi - ai) / 2

    def point_lps(self, code: str) -> np.ndarray:
        return self.to_lps(self.points_mm[code])


@dataclass(frozen=True, eq=False)
class Disc(Frame):
    """The space between two neighbours. It goes by the level of the upper one."""

    upper: Shape
    lower: Shape
    half_depth_mm: float
    front_mm: float
    back_mm: float

    @property
    def height_mm(self) -> float:
        return (self.front_mm + self.back_mm) / 2

    @property
    def half_width_mm(self) -> float:
        return (self.upper.half_width_mm + self.lower.half_width_mm) / 2

    def half_height_at(self, y_mm: np.ndarray) -> np.ndarray:
        return (self.height_mm + (self.back_mm - self.front_mm) * np.clip(y_mm / self.half_depth_mm, -1, 1) / 2) / 2


def outline_radius(part: Shape | Disc, x_mm: np.ndarray, y_mm: np.ndarray) -> np.ndarray:
    """0 on the axis of a body or disc, and 1 on its wall."""
    across, along = np.abs(x_mm / part.half_width_mm), np.abs(y_mm / part.half_depth_mm)
    return (across**_OUTLINE_POWER + along**_OUTLINE_POWER) ** (1 / _OUTLINE_POWER)


def shapes_of(patient: Patient) -> list[Shape]:
    """From head to foot, for the vertebrae with at least two corners."""
    return [shape for vertebra in patient.vertebrae if (shape := _shape_of(vertebra))]


def discs_of(shapes: list[Shape]) -> list[Disc]:
    """From head to foot, between those of `shapes` that are neighbours."""
    discs = (disc_between(upper, lower) for upper, lower in pairwise(shapes))
    return [disc for disc in discs if disc.height_mm < _LONGEST_DISC_SHARE * 2 * disc.half_depth_mm and _adjoin(disc)]


def disc_between(upper: Shape, lower: Shape) -> Disc:
    pi, ai, ps, as_ = upper.point_lps("PI"), upper.point_lps("AI"), lower.point_lps("PS"), lower.point_lps("AS")
    backward = (pi + ps - ai - as_) / 2
    half_depth_mm = float(np.linalg.norm(backward)) / 2
    left = upper.axes[:, 0] + lower.axes[:, 0]
    axes = nearest_rotation(np.stack([left, backward, np.cross(left, backward)], axis=1))
    front_mm, back_mm = (max(float(gap @ axes[:, 2]), _THINNEST_DISC_MM) for gap in (ai - as_, pi - ps))
    return Disc((pi + ai + ps + as_) / 4, axes, upper, lower, half_depth_mm, front_mm, back_mm)


def _adjoin(disc: Disc) -> bool:
    """A region may end early or late, so any name may come before the first of the next."""
    upper, lower = disc.upper.level, disc.lower.level
    return LEVELS.index(lower) - LEVELS.index(upper) == 1 or (lower[1:] == "1" and upper[0] != lower[0])


def _shape_of(vertebra: Vertebra) -> Shape | None:
    points = {code: point for code, point in vertebra.points_lps.items() if code in STANDARD_CODES}
    if vertebra.level not in LEVELS or len(points.keys() & CORNERS) < 2:
        return None
    places = [usual_index(level) for level in _TYPICAL_MM]
    depth, height, width, tip_x, tip_y, tip_z, spinous_y, spinous_z, pedicle_x = (
        float(np.interp(usual_index(vertebra.level), places, column)) for column in np.array([*_TYPICAL_MM.values()]).T
    )
    corners = [(0, y * depth / 2, z * height / 2) for z in (1, -1) for y in (1, -1)]
    tips = [(tip_x, tip_y, tip_z), (-tip_x, tip_y, tip_z), (0, spinous_y, spinous_z)]
    typical = dict(zip(STANDARD_CODES, np.array(corners + tips), strict=True))

    seen, model = np.array(list(points.values())), np.array([typical[code] for code in points])
    seen_spread, model_spread = seen - seen.mean(axis=0), model - model.mean(axis=0)
    scale = float(np.linalg.norm(seen_spread) / np.linalg.norm(model_spread))
    if scale == 0:
        return None
    turn = nearest_rotation(seen_spread.T @ model_spread + _UPRIGHT_PRIOR_MM2 * np.diag([1.0, 0.1, 0.1]))
    guesses = {code: seen.mean(axis=0) + scale * turn @ (at - model.mean(axis=0)) for code, at in typical.items()}
    filled = guesses | points
    six = np.array([filled[code] for code in THESIS_CODES])
    frame = Frame(six[:4].mean(axis=0), poses_of(six).axes)
    local = {code: frame.to_local(point) for code, point in filled.items()}
    depth_scale = float(local["PS"][1] + local["PI"][1] - local["AS"][1] - local["AI"][1]) / 2 / depth
    half_width_mm = width / 2 * (scale + depth_scale) / 2
    return Shape(
        frame.centre_lps, frame.axes, vertebra.level, local, frozenset(points), scale, half_width_mm, pedicle_x * scale
    )
