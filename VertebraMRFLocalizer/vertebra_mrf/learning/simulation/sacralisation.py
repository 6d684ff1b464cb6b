"""The last lumbar vertebra fused to the sacrum by its transverse processes: Castellvi's type III."""

import numpy as np

from vertebra_mrf.anatomy.levels import VERSE_IDS
from vertebra_mrf.learning.simulation.chance import some_sides
from vertebra_mrf.learning.simulation.deformation import Deformation
from vertebra_mrf.learning.simulation.discs import disc_below, free_discs, narrowing
from vertebra_mrf.learning.simulation.painting import Canvas, marrow_hu
from vertebra_mrf.learning.simulation.patient import Finding, Patient, PointMap
from vertebra_mrf.learning.simulation.shapes import Disc

_DISC_LOSS = (0.3, 0.7)
_ALA_MM = (41.0, 8.0, -12.0)  # inside the sacrum's wing, from the middle of its endplate


def plan_sacralisation(patient: Patient, rng: np.random.Generator) -> Deformation | None:
    old = next((disc for disc in free_discs(patient) if disc.lower.level == "S1" and disc.upper.is_whole), None)
    if old is None:
        return None
    level, sides = old.upper.level, some_sides(rng, 0.65)

    def finish(result: Patient, _: PointMap) -> Patient:
        if (disc := disc_below(result, level)) is None:
            return result
        canvas = Canvas(result)
        for side in sides:
            _grow_wing(canvas, disc, side, rng)
        result = canvas.patient
        for side in sides:
            result = result.with_point(level, "LT" if side > 0 else "RT", None)
        return result.with_findings(Finding("sacralised", level, len(sides)))

    return Deformation((narrowing(old, rng.uniform(*_DISC_LOSS)),), finish, (level, "S1"))


def _grow_wing(canvas: Canvas, disc: Disc, side: int, rng: np.random.Generator) -> None:
    shape, scale = disc.upper, disc.upper.scale
    tip = shape.points_mm["LT" if side > 0 else "RT"]
    root = np.array([side * (shape.pedicle_x_mm + 3 * scale), shape.half_depth_mm + scale, tip[2] - 2 * scale])
    shoulder = np.array([side * max(abs(tip[0]) - 7 * scale, 38 * scale), tip[1] - 7 * scale, tip[2] - 6 * scale])
    ala = shape.to_local(disc.to_lps(np.multiply(_ALA_MM, (side, 1, 1)) * scale - (0, 0, disc.height_mm / 2)))
    path = np.array([root, shoulder, ala]) + rng.normal(0, scale, (3, 3))
    marrow = marrow_hu(canvas.volume, shape)
    patch = canvas.near(shape, path, 19 * scale)
    radii_mm = np.array([7.0, 11.0, 14.0]) * scale * rng.uniform(0.85, 1.15)
    distance_mm = patch.distance_to_tube(path, radii_mm) + 0.8 * patch.clouds(14 * scale, rng)
    patch.grow_bone(distance_mm, rng.uniform(0.6, 1) * marrow, rng)
    patch.label(patch.inside(distance_mm), 0, VERSE_IDS[shape.level])
