"""Stump ribs, lumbar ribs and cervical ribs."""

import numpy as np
from scipy import ndimage
from scipy.interpolate import make_interp_spline

from vertebra_mrf.anatomy.levels import VERSE_IDS
from vertebra_mrf.geometry.frames import unit
from vertebra_mrf.geometry.sampling import sample
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.learning.simulation.chance import some_sides
from vertebra_mrf.learning.simulation.counts import region_count
from vertebra_mrf.learning.simulation.painting import BONE_FROM_HU, Canvas, fading, marrow_hu
from vertebra_mrf.learning.simulation.patient import Finding, Patient
from vertebra_mrf.learning.simulation.shapes import Shape, shapes_of

_TIP_CODES = {1: "LT", -1: "RT"}
_STUMP_MM = (16.0, 38.0)  # a rib of up to 38 mm counts as a stump
_LUMBAR_RIB_CHANCE = 0.3
_LUMBAR_RIB_GROWTH_MM = (2.0, 18.0)
_CERVICAL_RIB_MM = (22.0, 60.0)
_TRACKING_STEP_MM = 4.0
_LONGEST_RIB_MM = 260.0
_RIB_REACH_MM = 10.0
_STEPS_PER_PATCH = 6


def add_stump_ribs(patient: Patient, rng: np.random.Generator) -> Patient | None:
    """Shortens the last ribs, or gives L1 small ones."""
    taken = patient.levels_with("stump-ribs", "lumbar-ribs")
    whole = {shape.level: shape for shape in shapes_of(patient) if shape.is_whole}
    last, first_lumbar = whole.get(f"T{region_count(patient, 'T')}"), whole.get("L1")
    if taken:
        return None
    ways = [(_shorten, last), (_add_lumbar, first_lumbar)]
    for change, shape in ways[::-1] if rng.random() < _LUMBAR_RIB_CHANCE else ways:
        if shape is not None and (result := change(patient, shape, some_sides(rng, 0.7), rng)):
            return result
    return None


def add_cervical_ribs(patient: Patient, rng: np.random.Generator) -> Patient | None:
    level = f"C{region_count(patient, 'C')}"
    shape = next((shape for shape in shapes_of(patient) if shape.level == level and shape.is_whole), None)
    if shape is None or patient.levels_with("cervical-ribs"):
        return None
    canvas, findings, scale = Canvas(patient), [], shape.scale
    for side in some_sides(rng, 0.6):
        x, y, z = np.abs(shape.points_mm[_TIP_CODES[side]][0]), *shape.points_mm[_TIP_CODES[side]][1:]
        # From the side of the body, in front of the transverse process, then forward and down above the first rib.
        course = np.array([(shape.half_width_mm + 3 * scale, 0, z - scale), (x, y - 8 * scale, z - 2 * scale)])
        onward = np.array([(11, -8, -4), (17, -24, -10), (15, -42, -16)]) + rng.normal(0, 1.5, (3, 3))
        length_mm = rng.uniform(*_CERVICAL_RIB_MM) * scale
        path = _along(np.vstack([course, course[1] + scale * onward]) * (side, 1, 1), length_mm)
        _grow_rib(canvas, shape, path, rng.uniform(2.6, 3.8) * scale, rng)
        findings.append(Finding("cervical-ribs", level, length_mm))
    return canvas.patient.with_findings(*findings)


def _shorten(patient: Patient, shape: Shape, sides: tuple[int, ...], rng: np.random.Generator) -> Patient | None:
    canvas, findings, scale = Canvas(patient), [], shape.scale
    for side in sides:
        path, length_mm = _follow_rib(patient.volume, shape, side), rng.uniform(*_STUMP_MM) * scale
        lengths_mm = _lengths_mm(path)
        if lengths_mm[-1] < length_mm + 2 * _TRACKING_STEP_MM * scale:
            continue
        stump = _along(path, length_mm)
        rest = np.vstack([stump[-1], path[lengths_mm > length_mm], 3 * path[-1] - 2 * path[-2]])
        outward, tip = unit(stump[-1] - stump[-2]), shape.points_mm[_TIP_CODES[side]]
        for start in range(0, len(rest) - 1, _STEPS_PER_PATCH):
            part = rest[start : start + _STEPS_PER_PATCH + 1]
            patch = canvas.near(shape, part, (_RIB_REACH_MM + 4) * scale)
            distance_mm = patch.distance_to_tube(part[[0, len(part) // 2, -1]], 0.0)
            cover = patch.inside(distance_mm - _RIB_REACH_MM * scale)
            if start == 0:
                x, y, z = patch.x - rest[0, 0], patch.y - rest[0, 1], patch.z - rest[0, 2]
                along_mm = x * outward[0] + y * outward[1] + z * outward[2]
                rounding_mm = (x * x + y * y + z * z - along_mm**2) / (12 * scale)
                cover *= patch.inside(-along_mm - np.minimum(rounding_mm, 4 * scale))
            own_process = np.array([(side * shape.pedicle_x_mm, shape.half_depth_mm, tip[2]), tip])
            cover *= 1 - patch.inside(patch.distance_to_tube(own_process, 5 * scale))
            cover *= fading(side * patch.x - shape.half_width_mm, 3 * scale, scale)
            if patch.labels is not None:
                cover *= patch.labels[:, None] == 0
            patch.remove_bone(cover, rng)
        findings.append(Finding("stump-ribs", shape.level, length_mm))
    return canvas.patient.with_findings(*findings) if findings else None


def _follow_rib(volume: Volume, shape: Shape, side: int) -> np.ndarray:
    """(n, 3) points along a rib from its head, in the vertebra's frame. Without a rib there is only the head."""
    scale, tip = shape.scale, shape.points_mm[_TIP_CODES[side]]
    head = np.array([side * (shape.half_width_mm + scale), 0.8 * shape.half_depth_mm, tip[2]])
    grid = np.indices((25, 25)).reshape(2, -1).T - 12.0

    def middle(centre: np.ndarray, direction: np.ndarray, spread_mm: float, least_hu: float) -> np.ndarray | None:
        """Of the bone in the plane across `direction`."""
        across = unit(np.cross(direction, (0, 0, 1)))
        points = centre + grid @ np.array([across, np.cross(across, direction)]) * spread_mm / 6
        values = sample(volume, shape.to_lps(points), outside=0.0)
        weights = np.clip(values - least_hu, 0, 300) * np.exp(-(grid**2).sum(axis=1) / 72)
        if weights.max() < 20:
            return None
        pieces = ndimage.label(ndimage.binary_dilation(weights.reshape(25, 25) > 0, iterations=2))[0].ravel()
        weights *= pieces == np.argmax(np.bincount(pieces, weights))
        return weights @ points / weights.sum()

    start_x_mm = max(abs(tip[0]) + 9 * scale, shape.half_width_mm + 15 * scale)
    start = np.array([side * start_x_mm, tip[1] + 2 * scale, tip[2] - 4 * scale])
    point = middle(start, np.array([side, 0.0, 0.0]), 8 * scale, BONE_FROM_HU)
    path, direction = [head], unit(np.array([side, 0.5, -0.35]))
    while point is not None and len(path) < _LONGEST_RIB_MM / _TRACKING_STEP_MM:
        if len(path) > 1:
            direction = unit(0.65 * direction + 0.35 * unit(point - path[-1]))
        path.append(point)
        ahead = (path[-1] + steps * _TRACKING_STEP_MM * scale * direction for steps in (1, 2))
        found = (middle(guess, direction, 3.5 * scale, BONE_FROM_HU) for guess in ahead)
        point = next((each for each in found if each is not None), None)
    return np.array(path)


def _add_lumbar(patient: Patient, shape: Shape, sides: tuple[int, ...], rng: np.random.Generator) -> Patient | None:
    """The outer part of a transverse process gives way to a rib, so its tip moves in to the new joint."""
    sides = tuple(side for side in sides if _TIP_CODES[side] in shape.known)
    canvas, scale, tips, findings = Canvas(patient), shape.scale, {}, []
    for side in sides:
        tip = shape.points_mm[_TIP_CODES[side]]
        root = np.array([side * (shape.pedicle_x_mm + 3 * scale), tip[1] - 6 * scale, tip[2]])
        outward = unit(tip - root)
        joint = _bone_near(patient.volume, shape, root + rng.uniform(0.3, 0.5) * (tip - root), outward)
        patch = canvas.near(shape, np.array([joint, tip]), 13 * scale)
        along_mm = sum(
            (at - start) * step for at, start, step in zip((patch.x, patch.y, patch.z), joint, outward, strict=True)
        )
        cover = patch.inside(np.maximum(patch.distance_to_tube(np.array([joint, tip]), 8.5 * scale), -along_mm))
        patch.remove_bone(cover, rng)
        patch.label(cover, VERSE_IDS[shape.level], 0)
        radius_mm = rng.uniform(2.4, 3.4) * scale
        head = joint + outward * (radius_mm + rng.uniform(1.5, 3) * scale)
        reach_mm = np.linalg.norm(tip - joint) + rng.uniform(*_LUMBAR_RIB_GROWTH_MM) * scale
        course = head + reach_mm * (
            np.outer([0, 0.5, 1], outward) - np.outer([0, 0.3, 1], (0, 0, rng.uniform(0.1, 0.6)))
        )
        _grow_rib(canvas, shape, _along(course, reach_mm), radius_mm, rng)
        tips[_TIP_CODES[side]] = shape.to_lps(joint)
        findings.append(Finding("lumbar-ribs", shape.level, float(reach_mm)))
    result = canvas.patient
    for code, position in tips.items():
        result = result.with_point(shape.level, code, position)
    return result.with_findings(*findings) if findings else None


def _bone_near(volume: Volume, shape: Shape, point_mm: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """The middle of the bone close to a point, in the plane across `normal`."""
    across = unit(np.cross(normal, (0, 0, 1)))
    offsets = (np.indices((11, 11)).reshape(2, -1).T - 5) * shape.scale
    points = point_mm + offsets @ np.array([across, np.cross(across, normal)])
    weights = np.clip(sample(volume, shape.to_lps(points)) - BONE_FROM_HU, 1e-3, 200)
    return weights @ points / weights.sum()


def _grow_rib(canvas: Canvas, shape: Shape, path_mm: np.ndarray, radius_mm: float, rng: np.random.Generator) -> None:
    radii_mm = radius_mm * np.interp(np.linspace(0, 1, len(path_mm)), (0, 0.2, 0.5, 1), (1.1, 0.85, 1, 0.65))
    marrow = marrow_hu(canvas.volume, shape)
    patch = canvas.near(shape, path_mm, 2 * radius_mm + 2)
    distance_mm = patch.distance_to_tube(path_mm, radii_mm, rng.uniform(1, 1.4)) + 0.3 * patch.clouds(7, rng)
    patch.grow_bone(distance_mm, marrow, rng)


def _lengths_mm(path_mm: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(path_mm, axis=0), axis=1))])


def _along(path_mm: np.ndarray, length_mm: float) -> np.ndarray:
    """Seven even points on the first `length_mm` of a smooth curve through a path."""
    lengths_mm = _lengths_mm(path_mm)
    return make_interp_spline(lengths_mm, path_mm, k=min(2, len(path_mm) - 1))(
        np.linspace(0, min(length_mm, lengths_mm[-1]), 7)
    )
