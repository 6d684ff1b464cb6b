"""Scoliosis and kyphosis."""

from itertools import pairwise

import numpy as np
from scipy.interpolate import PchipInterpolator

from vertebra_mrf.anatomy.levels import usual_index
from vertebra_mrf.learning.simulation.chance import either_side, one_of
from vertebra_mrf.learning.simulation.deformation import Deformation, body_cut, disc_cut
from vertebra_mrf.learning.simulation.joints import Joint, turn_about
from vertebra_mrf.learning.simulation.patient import Finding, Patient, PointMap
from vertebra_mrf.learning.simulation.shapes import Shape, disc_between, discs_of, shapes_of

# Among ImFusion's 2,114 spines, 1 in 100 has a coronal curve over 34 degrees and the worst has 82. Kyphosis from
# T2 to T12 has a median of 37 degrees and reaches 66.
_COBB_DEG = (20.0, 85.0)
_ADDED_KYPHOSIS_DEG = (15.0, 55.0)
_MOST_KYPHOSIS_DEG = 85.0
_CURVE_LEVELS = (4.0, 7.0)  # from one end vertebra to the other
_MOST_BEND_DEG = 14.0  # per level, on average over a curve
_MOST_FORWARD_BEND_DEG = 13.0  # at one level
_TWIST_PER_COBB = (0.2, 0.5)
_S_CURVE_CHANCE = 0.55
_WEDGED_SHARE = (0.25, 0.5)  # of the bend, which is in the bodies rather than the discs
_LEAST_WEDGE_DEG = 1.5
_FEWEST_VERTEBRAE = 3
_UNUSUAL_APEX_WEIGHT = 0.15
_LEVELLING_LEVELS = 2.5  # above the sacrum, over which the spine returns to a level pelvis
_CERVICAL_SHARE = 0.5  # of the angles, as necks bend less


def plan_scoliosis(patient: Patient, rng: np.random.Generator) -> Deformation | None:
    shapes = shapes_of(patient)
    if len(shapes) < _FEWEST_VERTEBRAE:
        return None
    apex = _apex(shapes, rng)
    # A curve that the patient has already counts towards the angle.
    cobb_deg = max(rng.uniform(*_COBB_DEG) - cobb_angle_deg(shapes) / 2, _COBB_DEG[0])
    cobb_deg *= _CERVICAL_SHARE if apex.level[0] == "C" else 1
    length = max(rng.uniform(*_CURVE_LEVELS), cobb_deg / _MOST_BEND_DEG)

    # The knots are the end vertebrae, which tilt most and are not twisted.
    ends, tilts = np.array([-1.2, -0.5, 0.5, 1.2]), np.array([0.0, -0.5, 0.5, 0.0])
    if rng.random() < _S_CURVE_CHANCE:
        ends, tilts = np.array([-1.2, -0.5, 0.5, 1.5, 2.2]), np.array([0, -0.5, 0.5, -rng.uniform(0.2, 0.5), 0])
        if rng.random() < 0.5:
            ends, tilts = -ends[::-1], -tilts[::-1]
    profile = PchipInterpolator([ends[0] - 1, *ends, ends[-1] + 1], either_side(rng) * cobb_deg * np.pad(tilts, 1))
    middle = shapes.index(apex) + rng.uniform(-0.5, 0.5)
    steps = np.cumsum([0, *(_levels_apart(upper, lower) for upper, lower in pairwise(shapes))])
    places = (steps - np.interp(middle, np.arange(len(steps)), steps)) / length
    twist_share, wedged_share = rng.uniform(*_TWIST_PER_COBB), rng.uniform(*_WEDGED_SHARE)

    joints, faces = [], []
    for shape, place in zip(shapes, places.clip(ends[0], ends[-1]), strict=True):
        freedom = min(1, (usual_index("S1") - usual_index(shape.level) + 0.3) / _LEVELLING_LEVELS)
        tilt_deg, slope_deg = freedom * float(profile(place)), freedom * float(profile(place, 1))
        # The bodies turn towards the convex side, most at the apex.
        twist = turn_about(shape.axes[:, 2], twist_share * slope_deg / 1.5)
        wedge_deg = wedged_share * slope_deg / length
        wedge_deg *= abs(wedge_deg) > _LEAST_WEDGE_DEG
        top, foot = (turn_about((0, 1, 0), tilt_deg + half * wedge_deg) @ twist for half in (-0.5, 0.5))
        faces.append((top, foot))
        if wedge_deg:
            joints.append(Joint(body_cut(shape)).turned_lps(foot.T @ top))
    for (upper, (_, above)), (lower, (below, _)) in pairwise(zip(shapes, faces, strict=True)):
        if not np.allclose(above, below):
            joints.append(Joint(disc_cut(disc_between(upper, lower))).turned_lps(below.T @ above))

    def finish(result: Patient, _: PointMap) -> Patient:
        return result.with_findings(Finding("scoliosis", apex.level, cobb_angle_deg(shapes_of(result))))

    return Deformation(tuple(joints), finish, foot_turn_lps=faces[-1][1])


def plan_kyphosis(patient: Patient, rng: np.random.Generator) -> Deformation | None:
    shapes = shapes_of(patient)
    if len(shapes) < _FEWEST_VERTEBRAE:
        return None
    apex = _apex(shapes, rng)
    total_deg = rng.uniform(*_ADDED_KYPHOSIS_DEG) * (1 if apex.level[0] == "T" else _CERVICAL_SHARE)
    first, last = shapes[0], shapes[-1]
    ends = np.array([first.point_lps("PS"), first.point_lps("AS"), last.point_lps("PI"), last.point_lps("AI")])
    total_deg = min(total_deg, max(_MOST_KYPHOSIS_DEG - _opening_deg(ends), _ADDED_KYPHOSIS_DEG[0]))
    length = max(rng.uniform(*_CURVE_LEVELS), 2 * total_deg / _MOST_FORWARD_BEND_DEG)
    wedged_share = rng.uniform(0.3, 0.7)
    cuts = [(body_cut(shape), shapes.index(shape), wedged_share) for shape in shapes if shape.is_whole]
    bends = [*cuts, *((disc_cut(d), shapes.index(d.upper) + 0.5, 1 - wedged_share) for d in discs_of(shapes))]
    joints = []
    for cut, place, share in bends:
        if abs(offset := (place - shapes.index(apex)) / length) < 0.5:
            angle_deg = share * total_deg * 2 / length * np.cos(np.pi * offset) ** 2
            joints.append(Joint(cut, turn_about((1, 0, 0), angle_deg), (0, 0.7 * cut.radius_mm, 0)))
    if not joints:
        return None

    def finish(result: Patient, move: PointMap) -> Patient:
        return result.with_findings(Finding("kyphosis", apex.level, _opening_deg(move(ends)) - _opening_deg(ends)))

    return Deformation(tuple(joints), finish)


def cobb_angle_deg(shapes: list[Shape]) -> float:
    """The widest angle, seen from the front, between the left-right axes of two vertebrae with both transverse tips."""
    sure = [shape for shape in shapes if shape.is_whole and shape.known >= {"LT", "RT"}]
    tilts_rad = [np.arctan2(shape.axes[2, 0], shape.axes[0, 0]) for shape in (sure if len(sure) > 1 else shapes)]
    return float(np.degrees(np.ptp(tilts_rad))) if tilts_rad else 0.0


def _apex(shapes: list[Shape], rng: np.random.Generator) -> Shape:
    inner = shapes[1:-1]
    usual = [usual_index("T3") < usual_index(shape.level) < usual_index("L4") for shape in inner]
    # Away from the ends, most of the curve is in view.
    room = [min(n + 1, len(inner) - n, _CURVE_LEVELS[0]) ** 2 for n in range(len(inner))]
    return one_of(inner, rng, list(np.where(usual, 1, _UNUSUAL_APEX_WEIGHT) * room))


def _levels_apart(upper: Shape, lower: Shape) -> int:
    return 1 if discs_of([upper, lower]) else max(1, usual_index(lower.level) - usual_index(upper.level))


def _opening_deg(ends_lps: np.ndarray) -> float:
    """How far two endplates, each a back and a front point, part towards the back when seen from the side."""
    upper, lower = ends_lps[0] - ends_lps[1], ends_lps[2] - ends_lps[3]
    return float(np.degrees(np.arctan2(upper[2], upper[1]) - np.arctan2(lower[2], lower[1])))
