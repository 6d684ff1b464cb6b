"""Wedge, biconcave and crush fractures, with the kyphosis and shortening that follow."""

from collections.abc import Collection

import numpy as np

from vertebra_mrf.learning.simulation.chance import by_weight, one_of
from vertebra_mrf.learning.simulation.collapse import Collapse
from vertebra_mrf.learning.simulation.deformation import Deformation, disc_cut
from vertebra_mrf.learning.simulation.joints import Joint, closing_joint
from vertebra_mrf.learning.simulation.patient import Finding, Patient, PointMap
from vertebra_mrf.learning.simulation.shapes import Disc, Shape, discs_of, shapes_of

FRACTURES = ("wedge", "biconcave", "crush")
RIGID_KINDS = ("cement", "screws", "cage")
"""What must not be squeezed by a later change."""

_HEIGHT_LOSS = (0.2, 0.78)  # from Genant's mildest grade; the slices' blur gives a little back
_LEVEL_COUNTS = {1: 0.65, 2: 0.25, 3: 0.1}
_LEVEL_WEIGHTS = {"T7": 1.5, "T8": 1.5, "T11": 2.0, "T12": 3.0, "L1": 3.0, "L2": 2.0}
_CERVICAL_WEIGHT = 0.3
_LOWEST_BODY_SHARE = 0.5  # of its depth; a lower body is broken already
_FRESH_CHANCE = 0.45
_BAND_HU = (100.0, 320.0)
_SCLEROSIS_HU = (0.0, 260.0)  # if all the height were lost
_MOST_RETROPULSION_MM = 8.0
_MOST_KYPHOSIS_DEG = 17.0  # at one disc
_MOST_ARCH_SINKING_MM = 6.0  # at one disc, before the facets and spinous processes meet
_USUAL_DISC_SHARE = 0.25  # of the body's height


def plan_fractures(
    kind: str, patient: Patient, rng: np.random.Generator, spared: Collection[str] = (), count: int | None = None
) -> Deformation | None:
    shapes = shapes_of(patient)
    discs = discs_of(shapes)
    taken = {*spared, *patient.levels_with(*FRACTURES, *RIGID_KINDS, "fused-disc")}
    sound = [
        shape
        for shape in shapes
        if shape.is_whole
        and shape.level not in taken
        and shape.height_mm > _LOWEST_BODY_SHARE * 2 * shape.half_depth_mm
    ]
    if not sound:
        return None
    collapses, joints = [], []
    for _ in range(min(count or by_weight(_LEVEL_COUNTS, rng), len(sound))):
        weights = [_CERVICAL_WEIGHT if s.level[0] == "C" else _LEVEL_WEIGHTS.get(s.level, 1.0) for s in sound]
        shape = one_of(sound, rng, weights)
        sound.remove(shape)
        above = next((disc for disc in discs if disc.lower is shape), None)
        below = next((disc for disc in discs if disc.upper is shape), None)
        collapses.append(_collapse(kind, shape, above, below, rng))
        joints += _settling(collapses[-1], above, below, rng)

    def finish(result: Patient, move: PointMap) -> Patient:
        return result.with_findings(
            *(Finding(kind, c.shape.level, _height_loss(kind, c.shape, move)) for c in collapses)
        )

    return Deformation(tuple(joints), finish, tuple(c.shape.level for c in collapses), tuple(collapses))


def _collapse(kind: str, shape: Shape, above: Disc | None, below: Disc | None, rng: np.random.Generator) -> Collapse:
    loss = rng.uniform(*_HEIGHT_LOSS)
    # As in VerSe's graded fractures, the upper endplate usually gives way, and nearly always with a hollow.
    upper_share = one_of((rng.uniform(0.85, 1), rng.uniform(0.4, 0.75), rng.uniform(0, 0.2)), rng, (0.55, 0.33, 0.12))
    if kind == "wedge":
        front, back, hollow = loss, loss * rng.uniform(0.05, 0.35), loss * rng.uniform(0, 0.4)
    elif kind == "biconcave":
        front, back = loss * rng.uniform(0.05, 0.4), loss * rng.uniform(0, 0.2)
        hollow = loss - (front + back) / 2
        upper_share = rng.uniform(0.4, 0.7) if rng.random() < 0.65 else upper_share
    else:
        front, back, hollow = loss, loss * rng.uniform(0.65, 1), loss * rng.uniform(0, 0.25)
        upper_share = float(np.clip(upper_share, 0.3, 0.7))
    bursts = rng.random() < (0.75 if kind == "crush" else 0.4)
    above_mm, below_mm = (
        min(disc.front_mm, disc.back_mm) if disc else _USUAL_DISC_SHARE * shape.height_mm for disc in (above, below)
    )
    return Collapse(
        shape,
        discs_mm=(above_mm, below_mm),
        front_loss=front,
        back_loss=back,
        hollow_loss=hollow,
        hollow_y=rng.uniform(-0.2, 0.08),
        left_loss=rng.uniform(-0.2, 0.2),
        upper_share=upper_share,
        retropulsion_mm=bursts * rng.uniform(0.4, 1) * loss / _HEIGHT_LOSS[1] * _reach_mm(shape),
        spread_mm=rng.uniform(0.1, 0.8) * front * _reach_mm(shape),
        band_hu=rng.uniform(*_BAND_HU) if rng.random() < _FRESH_CHANCE else 0.0,
        sclerosis_hu=rng.uniform(*_SCLEROSIS_HU),
        ripples=rng.uniform((-6, -6, 0), (6, 6, 2 * np.pi), (3, 3)),
        noise_seed=int(rng.integers(1 << 31)),
    )


def _reach_mm(shape: Shape) -> float:
    return min(_MOST_RETROPULSION_MM, shape.half_depth_mm / 2)


def _settling(collapse: Collapse, above: Disc | None, below: Disc | None, rng: np.random.Generator) -> list[Joint]:
    """The neighbours follow the endplates as far as their arches let them."""
    shape, joints = collapse.shape, []
    followed = rng.uniform(0.65, 0.95)
    for disc, share, share_below in ((above, collapse.upper_share, 1.0), (below, 1 - collapse.upper_share, 0.0)):
        if disc is not None:
            sunk_mm = followed * share * shape.height_mm
            back_mm = min(sunk_mm * collapse.back_loss, _MOST_ARCH_SINKING_MM * shape.scale)
            steepest_mm = 2 * disc.half_depth_mm * float(np.tan(np.radians(_MOST_KYPHOSIS_DEG)))
            front_mm = min(sunk_mm * collapse.front_loss, back_mm + steepest_mm)
            joints.append(closing_joint(disc_cut(disc), front_mm, back_mm, share_below))
    return joints


def _height_loss(kind: str, shape: Shape, move: PointMap) -> float:
    """The share lost between the front corners, or for a biconcave body between the middles of the endplates."""
    ps, as_, pi, ai = (shape.point_lps(code) for code in ("PS", "AS", "PI", "AI"))
    ends = np.array([(ps + as_) / 2, (pi + ai) / 2] if kind == "biconcave" else [as_, ai])
    before_mm, after_mm = (np.linalg.norm(top - foot) for top, foot in (ends, move(ends)))
    return float(1 - after_mm / before_mm)
