"""Slips, and collapsed and fused discs."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from vertebra_mrf.anatomy.levels import VERSE_IDS
from vertebra_mrf.geometry.sampling import sample
from vertebra_mrf.learning.simulation.chance import by_weight, either_side, one_of
from vertebra_mrf.learning.simulation.deformation import Deformation, disc_cut
from vertebra_mrf.learning.simulation.joints import Joint, closing_joint
from vertebra_mrf.learning.simulation.painting import Canvas, Patch, fading, marrow_hu
from vertebra_mrf.learning.simulation.patient import Finding, Patient, PointMap
from vertebra_mrf.learning.simulation.shapes import Disc, discs_of, outline_radius, shapes_of

_DISC_KINDS = ("slip", "collapsed-disc", "fused-disc", "cage", "sacralised")
_WORN_LEVEL_WEIGHTS = {"C4": 2.0, "C5": 3.0, "C6": 3.0, "L1": 2.0, "L2": 3.0, "L3": 4.0, "L4": 8.0, "L5": 8.0}
_RUN_LENGTHS = {1: 0.6, 2: 0.25, 3: 0.15}
_FORWARD_SLIP = (0.1, 0.5)  # of the endplate's depth: Meyerding's grades I and II
_OTHER_SLIP = (0.08, 0.22)
_SLIP_DIRECTIONS = {"forward": 0.7, "backward": 0.2, "sideways": 0.1}
_COLLAPSED_LOSS = (0.6, 0.97)
_FUSED_LOSS = (0.1, 0.7)
_FUSED_SHARE = (0.5, 1.0)  # how far the endplates are gone
_SCLEROSIS_HU = (60.0, 400.0)
_GAS_CHANCE = 0.4
_GAS_HU = -800.0
_LONGEST_SPUR_MM = 7.0


def free_discs(patient: Patient, spared: Collection[str] = ()) -> list[Disc]:
    """Those whose four corners are known, and that no change has touched."""
    taken = patient.levels_with(*_DISC_KINDS)
    return [
        disc
        for disc in discs_of(shapes_of(patient))
        if disc.upper.known >= {"PI", "AI"} and disc.lower.known >= {"PS", "AS"} and disc.upper.level not in taken
        if disc.upper.level not in spared and disc.lower.level not in spared
    ]


def worn_run(discs: list[Disc], count: int, rng: np.random.Generator) -> list[Disc]:
    """Up to `count` discs in a row, more often where discs wear."""
    start = discs.index(one_of(discs, rng, [_WORN_LEVEL_WEIGHTS.get(disc.upper.level, 1.0) for disc in discs]))
    start = max(0, min(start, len(discs) - count))
    return discs[start : start + count]


def narrowing(disc: Disc, loss: float) -> Joint:
    cut = disc_cut(disc)
    cut = replace(cut, half_thickness_mm=cut.half_thickness_mm * (1 - loss))
    return closing_joint(cut, loss * disc.front_mm, loss * disc.back_mm)


def disc_below(patient: Patient, level: str) -> Disc | None:
    return next((disc for disc in discs_of(shapes_of(patient)) if disc.upper.level == level), None)


def patch_round(canvas: Canvas, disc: Disc, beside_mm: float, above_mm: float) -> Patch:
    x, y = disc.half_width_mm + beside_mm, disc.half_depth_mm + beside_mm
    z = max(disc.front_mm, disc.back_mm) / 2 + above_mm
    return canvas.box(disc, (-x, -y, -z), (x, y, z))


def plan_slip(patient: Patient, rng: np.random.Generator, spared: Collection[str] = ()) -> Deformation | None:
    if not (discs := free_discs(patient, spared)):
        return None
    (disc,) = worn_run(discs, 1, rng)
    direction = by_weight(_SLIP_DIRECTIONS, rng)
    is_far = direction == "forward" and disc.upper.level[0] == "L"
    slip_mm = 2 * disc.half_depth_mm * rng.uniform(*(_FORWARD_SLIP if is_far else _OTHER_SLIP))
    x, y = {"forward": (0, -1), "backward": (0, 1), "sideways": (either_side(rng), 0)}[direction]
    joint = narrowing(disc, rng.uniform(0, 0.45))
    joint = replace(joint, shift_mm=(x * slip_mm, y * slip_mm, joint.shift_mm[2]))

    def finish(result: Patient, move: PointMap) -> Patient:
        corners = np.array([disc.upper.point_lps("PI"), disc.lower.point_lps("PS"), disc.lower.point_lps("AS")])
        before, after = (_slip(points, disc.lower.axes[:, 0] if x else None) for points in (corners, move(corners)))
        return result.with_findings(Finding("slip", disc.upper.level, after - before))

    return Deformation((joint,), finish, (disc.upper.level, disc.lower.level))


def plan_narrowed_discs(
    kind: str, patient: Patient, rng: np.random.Generator, spared: Collection[str] = (), count: int | None = None
) -> Deformation | None:
    """`kind` is `"collapsed-disc"` or `"fused-disc"`."""
    if not (discs := free_discs(patient, spared)):
        return None
    chosen = worn_run(discs, count or by_weight(_RUN_LENGTHS, rng), rng)
    losses, paint = (_FUSED_LOSS, _fuse) if kind == "fused-disc" else (_COLLAPSED_LOSS, _wear)
    joints = tuple(narrowing(disc, rng.uniform(*losses)) for disc in chosen)

    def finish(result: Patient, _: PointMap) -> Patient:
        canvas, findings = Canvas(result), []
        for old in chosen:
            if disc := disc_below(result, old.upper.level):
                paint(canvas, disc, rng)
                findings.append(Finding(kind, old.upper.level, 1 - disc.height_mm / old.height_mm))
        return canvas.patient.with_findings(*findings)

    return Deformation(joints, finish, tuple(shape.level for disc in chosen for shape in (disc.upper, disc.lower)))


def _slip(corners_lps: np.ndarray, left: np.ndarray | None) -> float:
    upper_back, back, front = corners_lps
    depth_mm = np.linalg.norm(front - back)
    return float((upper_back - back) @ ((front - back) / depth_mm if left is None else left) / depth_mm)


def _wear(canvas: Canvas, disc: Disc, rng: np.random.Generator) -> None:
    """Dense endplates, spurs at their rims and at times gas in the disc."""
    scale = disc.upper.scale
    marrow = marrow_hu(canvas.volume, disc.upper)
    patch = patch_round(canvas, disc, _LONGEST_SPUR_MM * scale + 2, 10 * scale)
    radius = outline_radius(disc, patch.x, patch.y)
    depth_mm = np.abs(patch.z) - disc.half_height_at(patch.y)
    patchy = patch.clouds(12 * scale, rng)

    reach_mm = scale * rng.uniform(2, 6) * np.clip(1 + 0.35 * patchy, 0.3, 1.6)
    dense = fading(depth_mm, 0.8, -0.5) * fading(depth_mm / reach_mm, 0.2, 1.0) * fading(radius, 0.8, 1.0)
    patch.add(rng.uniform(*_SCLEROSIS_HU) * dense * (1 + 0.15 * patch.clouds(3, rng)))

    length_mm = rng.uniform(0, _LONGEST_SPUR_MM) * min(scale, disc.half_depth_mm / 15)
    length_mm = length_mm * np.clip(0.7 + 0.3 * patchy, 0, 1) * fading(patch.y / disc.half_depth_mm, -0.3, 0.6)
    beyond_mm = (radius - 1) * disc.half_depth_mm
    spur_mm = np.maximum(np.maximum(0.3 - depth_mm, 0.7 * (depth_mm + beyond_mm - length_mm - 1)), -beyond_mm - 2)
    spur = patch.inside(np.maximum(spur_mm, beyond_mm - length_mm)) * fading(length_mm, 1.5, 0.3)
    patch.paint(spur, np.maximum(marrow + rng.uniform(150, 350) + patch.noise(rng), patch.voxels[:, None]))
    patch.label(spur * (patch.z > 0), 0, VERSE_IDS[disc.upper.level])
    patch.label(spur * (patch.z < 0), 0, VERSE_IDS[disc.lower.level])

    if rng.random() < _GAS_CHANCE:
        half_mm = rng.uniform(0.1, 0.3) * disc.height_mm * (1 + 0.6 * patch.clouds(7, rng))
        cleft = patch.inside(np.abs(patch.z - 0.4 * patchy) - half_mm) * fading(half_mm, 0.6, 0.0)
        patch.paint(cleft * fading(radius + 0.2 * patch.clouds(10, rng), 0.35, 0.8), _GAS_HU)


def _fuse(canvas: Canvas, disc: Disc, rng: np.random.Generator) -> None:
    """The disc takes the look of the bodies beside it, walls and all. A trace of it may remain in the middle."""
    patch = patch_round(canvas, disc, 5, 5)
    donor = disc.upper if disc.upper.is_whole else disc.lower
    # The body's waist is narrower than the rims that it has to join.
    waist = rng.uniform(0.88, 0.97) * donor.half_depth_mm / disc.half_depth_mm
    reach_mm = 0.22 * donor.height_mm
    heights = reach_mm * np.sin(0.8 * patch.z / reach_mm)
    look = sample(canvas.volume, donor.to_lps(np.stack([waist * patch.x, waist * patch.y, heights], axis=-1)))
    radius = outline_radius(disc, patch.x, patch.y)
    depth_mm = np.abs(patch.z) - disc.half_height_at(patch.y)
    cover = fading(depth_mm, 1.5, 4.5) * fading(radius, 1.08, 1.22) * fading(patch.y - disc.half_depth_mm, 1.0, 3.0)
    trace = rng.uniform(0, 0.9) * fading(radius + 0.12 * patch.clouds(10, rng), 0.45, 0.8)
    rim = fading(radius, 0.95, 0.75)
    patch.paint(
        cover * (1 - trace) * np.maximum(rim, rng.uniform(*_FUSED_SHARE)),
        look + rim * np.maximum(patch.voxels[:, None] - look, 0),
    )
    filled = (radius < 1) * (depth_mm < 2)
    patch.label(filled * (patch.z > 0), 0, VERSE_IDS[disc.upper.level])
    patch.label(filled * (patch.z <= 0), 0, VERSE_IDS[disc.lower.level])
