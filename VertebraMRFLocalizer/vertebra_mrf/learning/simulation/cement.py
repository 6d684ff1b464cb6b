"""Vertebroplasty and kyphoplasty."""

from collections.abc import Collection

import numpy as np

from vertebra_mrf.learning.simulation.chance import either_side, one_of, some_sides
from vertebra_mrf.learning.simulation.deformation import deformed
from vertebra_mrf.learning.simulation.fractures import FRACTURES, RIGID_KINDS, plan_fractures
from vertebra_mrf.learning.simulation.painting import Canvas, fading
from vertebra_mrf.learning.simulation.patient import Finding, Patient
from vertebra_mrf.learning.simulation.shapes import Shape, outline_radius, shapes_of

_CEMENT_HU = (900.0, 2600.0)
_BROKEN_CHANCE = 0.6
_LEAK_CHANCE = 0.25


def add_cement(patient: Patient, rng: np.random.Generator) -> Patient | None:
    """In the bodies that a simulated fracture has lowered, or else in one that usually breaks as well."""
    taken = patient.levels_with(*RIGID_KINDS)
    levels = [shape.level for shape in shapes_of(patient) if shape.is_whole and shape.level not in taken]
    if broken := patient.levels_with(*FRACTURES).intersection(levels):
        return cemented(patient, broken, rng)
    if rng.random() < _BROKEN_CHANCE and (plan := plan_fractures(one_of(FRACTURES, rng), patient, rng)):
        # Cement that is there first stays between the endplates, however they sink.
        return deformed(cemented(patient, plan.levels, rng), [plan])
    return cemented(patient, [one_of(levels, rng)], rng) if levels else None


def cemented(patient: Patient, levels: Collection[str], rng: np.random.Generator) -> Patient:
    hollows = {finding.level: finding.value for finding in patient.findings if finding.kind == "biconcave"}
    canvas, findings = Canvas(patient), []
    for shape in shapes_of(patient):
        if shape.level in levels:
            findings.append(Finding("cement", shape.level, rng.uniform(*_CEMENT_HU)))
            _inject(canvas, shape, findings[-1].value, hollows.get(shape.level, 0.0), rng)
    return canvas.patient.with_findings(*findings)


def _inject(canvas: Canvas, shape: Shape, cement_hu: float, hollow_loss: float, rng: np.random.Generator) -> None:
    width, depth, height = shape.half_width_mm, shape.half_depth_mm, shape.height_mm / 2
    patch = canvas.box(shape, (-width, -depth, -height - 6), (width, depth, height + 6))
    ps, as_, pi, ai = (float(shape.points_mm[code][2]) for code in ("PS", "AS", "PI", "AI"))
    backness = np.clip(patch.y / (2 * depth) + 0.5, 0, 1)
    low, high = ai + (pi - ai) * backness, as_ + (ps - as_) * backness
    upness = (2 * patch.z - low - high) / np.maximum((high - low) * (1 - hollow_loss), 1)

    spread = np.full(patch.x.shape, np.inf, np.float32)
    for side in some_sides(rng, 0.65):
        x, y, z = side * rng.uniform(0.1, 0.45), rng.uniform(-0.35, 0.05), rng.uniform(-0.2, 0.2)
        a, b, c = rng.uniform((0.3, 0.45, 0.55), (0.7, 0.9, 1.2)).tolist()
        pool = np.sqrt(((patch.x / width - x) / a) ** 2 + ((patch.y / depth - y) / b) ** 2 + ((upness - z) / c) ** 2)
        np.minimum(spread, pool, out=spread)
    # Cement creeps between the trabeculae, so its edge is ragged.
    spread += 0.13 * patch.clouds(8, rng) + rng.uniform(0.04, 0.16) * patch.clouds(2.5, rng)
    cover = fading(spread, 0.8, 1.1) * fading(outline_radius(shape, patch.x, patch.y), 0.85, 0.95)
    cover *= fading(np.abs(upness), 0.8, 1.0)
    if rng.random() < _LEAK_CHANCE:
        x, y, z = rng.uniform(-0.3, 0.3) * width, rng.uniform(-0.5, 0) * depth, either_side(rng) * (height + 1.5)
        leak = np.array([(x, y, 0), (x, y, z), (x + rng.uniform(-6, 6), y + rng.uniform(-5, 5), z)])
        cover = np.maximum(
            cover, patch.inside(patch.distance_to_tube(leak, 1.8 * shape.scale) + 0.6 * patch.clouds(4, rng))
        )
    patch.paint(cover, cement_hu * (1 + 0.13 * patch.clouds(3, rng)))
