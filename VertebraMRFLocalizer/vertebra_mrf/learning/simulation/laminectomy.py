"""Removing the laminae and the spinous process."""

from collections.abc import Collection

import numpy as np

from vertebra_mrf.anatomy.levels import VERSE_IDS
from vertebra_mrf.learning.simulation.chance import by_weight, one_of
from vertebra_mrf.learning.simulation.painting import Canvas, fading
from vertebra_mrf.learning.simulation.patient import Finding, Patient
from vertebra_mrf.learning.simulation.shapes import Shape, discs_of, shapes_of

_LEVEL_COUNTS = {1: 0.5, 2: 0.35, 3: 0.15}
_CANAL_MIDDLE_MM = 8.0  # behind the back wall
_LAMINA_MM = 19.0
_PITCH_PER_HEIGHT = 1.33
_SPINOUS_REACH_MM = 20.0


def remove_laminae(patient: Patient, rng: np.random.Generator, spared: Collection[str] = ()) -> Patient | None:
    shapes = shapes_of(patient)
    arches = [shape for shape in shapes if shape.is_whole and "SP" in shape.known and shape.level not in spared]
    if not arches:
        return None
    start = arches.index(one_of(arches, rng, [1.0 if shape.level[0] == "T" else 3.0 for shape in arches]))
    chosen = arches[start : start + by_weight(_LEVEL_COUNTS, rng)]
    share = rng.uniform(0.6, 0.85)
    for shape in chosen:
        patient = _remove(patient, shape, shapes, chosen, share * shape.pedicle_x_mm, rng)
    return patient


def _remove(
    patient: Patient, shape: Shape, shapes: list[Shape], chosen: list[Shape], half_mm: float, rng: np.random.Generator
) -> Patient:
    own, scale = _spinous_axis_mm(shape), shape.scale
    discs = discs_of(shapes)
    neighbours = {1: [d.upper for d in discs if d.lower is shape], -1: [d.lower for d in discs if d.upper is shape]}
    kept = [
        shape.to_local(found[0].to_lps(_spinous_axis_mm(found[0])))
        if found and "SP" in found[0].known
        else own + np.array([0, 0, up * _PITCH_PER_HEIGHT * shape.height_mm])
        for up, found in neighbours.items()
        if not (found and found[0] in chosen)
    ]

    def gap(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
        """1 in the space between the facets that is nearer to this process than to one that stays."""
        distance_mm = _sagittal_distance_mm(own, y, z)
        middle_mm = own[1, 0] * np.clip((y - own[0, 1]) / max(own[1, 1] - own[0, 1], 1), 0, 1)
        cover = fading(np.abs(x - middle_mm) - half_mm, -0.7, 0.7) * fading(
            distance_mm / scale - _SPINOUS_REACH_MM, -2, 0
        )
        for other in kept:
            cover *= fading(distance_mm - _sagittal_distance_mm(other, y, z), -1.0, 1.0)
        return cover * fading(y - shape.half_depth_mm - _CANAL_MIDDLE_MM * scale, 1.0, -1.0)

    canvas = Canvas(patient)
    patch = canvas.near(shape, own, (_SPINOUS_REACH_MM + 2) * scale)
    cover = gap(patch.x, patch.y, patch.z)
    patch.remove_bone(cover, rng)
    for level in (shape.level, *(found[0].level for found in neighbours.values() if found)):
        patch.label(cover, VERSE_IDS[level], 0)
    result = canvas.patient.without_points(lambda points: gap(*shape.to_local(points).T) > 0.5)
    return result.with_point(shape.level, "SP", None).with_findings(Finding("laminectomy", shape.level, 2 * half_mm))


def _spinous_axis_mm(shape: Shape) -> np.ndarray:
    """From where the laminae meet to the tip."""
    root = (0, shape.half_depth_mm + _LAMINA_MM * shape.scale, -0.2 * shape.height_mm)
    return np.array([root, shape.points_mm["SP"]])


def _sagittal_distance_mm(ends_mm: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
    (_, y0, z0), (_, dy, dz) = ends_mm[0].tolist(), (ends_mm[1] - ends_mm[0]).tolist()
    along = np.clip(((y - y0) * dy + (z - z0) * dz) / max(dy * dy + dz * dz, 1e-6), 0, 1)
    return np.hypot(y - y0 - along * dy, z - z0 - along * dz)
