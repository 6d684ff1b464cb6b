"""The last lumbar vertebra fused to the sacrum by its transverse processes: Castellvi's type III."""

import numpy as np

from vertebra_mrf.anatomy.levels import VERSE_IDS
from vertebra_mrf.learning.simulation.chance import some_sides
from vertebra_mrf.learning.simulation.deformation import Deformation
from vertebra_mrf.learning.simulation.discs import disc_below, free_discs, narrowing
from vertebra_mrf.learning.simulation.painting import Canvas, fading, marrow_hu
from vertebra_mrf.learning.simulation.patient import Finding, Patient, PointMap
from vertebra_mrf.learning.simulation.shapes import Disc

_DISC_LOSS = (0.3, 0.7)
_ALA_MM = ((43.0, 0.0, -11.0), (44.0, 17.0, -9.0))  # front and back of the sacrum's wing, from its endplate's middle
_ARCHING_MM = (6.0, 0.0, 4.0)  # round the foramen
_WING_RADII_MM = (6.0, 8.0, 11.0)
_MERGING_MM = 2.5
_FADING_MM = (-5.0, -14.0)  # above the sacrum's endplate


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
    """A fan of bone from the pedicle and the side of the body, which ends inside the sacrum's own wing."""
    shape, scale = disc.upper, disc.upper.scale
    tip = shape.points_mm["LT" if side > 0 else "RT"]
    pedicle = np.array([side * (shape.pedicle_x_mm + 2 * scale), shape.half_depth_mm + scale, tip[2] - scale])
    wall = np.array([side * (shape.half_width_mm - 4 * scale), 0.35 * shape.half_depth_mm, tip[2] - 3 * scale])
    top_mm = np.array([0, 0, disc.height_mm / 2])
    front, back = (shape.to_local(disc.to_lps(np.multiply(at, (side, 1, 1)) * scale - top_mm)) for at in _ALA_MM)
    spokes = np.array([(root, (root + end) / 2, end) for root, end in ((wall, front), (pedicle, back))])
    spokes[:, 1] += np.multiply(_ARCHING_MM, (side, 1, 1)) * scale + rng.normal(0, scale, (2, 3))
    marrow = marrow_hu(canvas.volume, shape)
    patch = canvas.near(shape, spokes, 19 * scale)
    radii_mm = np.array(_WING_RADII_MM) * scale * rng.uniform(0.85, 1.15)
    closeness = [-patch.distance_to_tube(spoke, radii_mm) / _MERGING_MM for spoke in spokes]
    distance_mm = -_MERGING_MM * np.logaddexp(closeness[0], closeness[1]) + 0.9 * patch.clouds(11 * scale, rng)

    (up_x, up_y, up_z), sacrum = shape.axes.T @ disc.axes[:, 2], shape.to_local(disc.to_lps(-top_mm))
    above_mm = (patch.x - sacrum[0]) * up_x + (patch.y - sacrum[1]) * up_y + (patch.z - sacrum[2]) * up_z
    strength = fading(above_mm / scale, *_FADING_MM) * fading(side * patch.x / shape.half_width_mm, 0.95, 0.7)
    patch.grow_bone(distance_mm, rng.uniform(0.6, 1) * marrow, rng, strength)
    patch.label(patch.inside(distance_mm) * strength, 0, VERSE_IDS[shape.level])
