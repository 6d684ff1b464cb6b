"""Pedicle screws with rods, and interbody cages."""

from collections.abc import Collection
from itertools import pairwise

import numpy as np

from vertebra_mrf.learning.simulation.chance import by_weight, one_of, some_sides
from vertebra_mrf.learning.simulation.discs import free_discs, patch_round, worn_run
from vertebra_mrf.learning.simulation.fractures import FRACTURES
from vertebra_mrf.learning.simulation.painting import Canvas, Patch
from vertebra_mrf.learning.simulation.patient import Finding, Patient
from vertebra_mrf.learning.simulation.shapes import Disc, Shape, discs_of, shapes_of
from vertebra_mrf.learning.simulation.streaks import HIGHEST_HU, add_streaks

_METAL_HU = (3500.0, 8000.0)  # before the scanner's scale cuts it off
_SCREWED_LEVELS = {2: 0.35, 3: 0.3, 4: 0.15, 5: 0.1, 6: 0.1}
_SCREW_RADIUS_MM = {"C": 1.75, "T": 2.5, "L": 3.25, "S": 3.5}
_PEDICLE_LENGTH_MM = {"C": 12.0, "T": 19.0, "L": 21.0, "S": 16.0}  # from the back wall to where the screw enters
_ROD_RADIUS_MM = {"C": 1.75, "T": 2.75, "L": 2.9, "S": 2.9}
_METAL_CAGE_CHANCE = 0.55
_PLASTIC_HU = (90.0, 220.0)
_GRAFT_HU = (200.0, 650.0)


class _Metalwork:
    """A canvas that remembers where its metal is."""

    def __init__(self, patient: Patient, rng: np.random.Generator) -> None:
        self.canvas, self._rng, self._metal_hu = Canvas(patient), rng, rng.uniform(*_METAL_HU)
        self._metal = np.zeros_like(patient.volume.voxels_kji)

    def cast(self, patch: Patch, cover: np.ndarray) -> None:
        i, j, k = np.rint(self.canvas.volume.to_ijk(patch.volume.ijk_to_lps[:3, 3])).astype(int)
        nk, nj, ni = patch.voxels.shape
        metal = self._metal[k : k + nk, j : j + nj, i : i + ni]
        np.maximum(metal, cover.mean(axis=1), out=metal)
        patch.paint(cover, self._metal_hu)
        np.minimum(patch.voxels, HIGHEST_HU, out=patch.voxels)

    def cast_tube(self, shape: Shape, path_mm: np.ndarray, radii_mm: np.ndarray | float) -> None:
        patch = self.canvas.near(shape, path_mm, float(np.max(radii_mm)) + 2)
        self.cast(patch, patch.inside(patch.distance_to_tube(path_mm, radii_mm)))

    def scanned(self, findings: list[Finding]) -> Patient:
        add_streaks(self.canvas.volume, self._metal, self._rng)
        return self.canvas.patient.with_findings(*findings)


def add_screws(patient: Patient, rng: np.random.Generator, cage_chance: float = 0.0) -> Patient | None:
    """Over neighbouring levels. They span a simulated fracture, slip or laminectomy if there is one."""
    count = by_weight(_SCREWED_LEVELS, rng)
    taken, broken = patient.levels_with("screws"), patient.levels_with(*FRACTURES)
    shapes = [shape for shape in shapes_of(patient) if shape.level not in taken]
    count = max(count, 3) if broken else count
    runs: list[list[Shape]] = []
    while count >= 2 and not runs:
        runs = [shapes[start : start + count] for start in range(len(shapes) - count + 1)]
        runs = [run for run in runs if len(discs_of(run)) == count - 1 and not {run[0].level, run[-1].level} & broken]
        count -= 1
    if not runs:
        return None
    reasons = broken | patient.levels_with("slip", "laminectomy", "cage", "fused-disc")
    run = one_of(runs, rng, [1 + 20 * sum(shape.level in reasons for shape in (*run, *run[:-1])) for run in runs])
    screwed = [shape for shape in run if shape.level not in broken]

    work, sides = _Metalwork(patient, rng), some_sides(rng, 0.9)
    for side in sides:
        heads_lps = np.array([_screw(work, shape, side, rng) for shape in screwed])
        heads_lps[0] += 6 * screwed[0].scale * screwed[0].axes[:, 2]
        heads_lps[-1] -= 6 * screwed[-1].scale * screwed[-1].axes[:, 2]
        radius_mm = _ROD_RADIUS_MM[screwed[0].level[0]] * min(screwed[0].scale, 1)
        for shape, ends_lps in zip(screwed, pairwise(heads_lps), strict=False):
            work.cast_tube(shape, shape.to_local(np.array(ends_lps)), radius_mm)
    findings = [Finding("screws", shape.level, len(sides)) for shape in screwed]
    spanned = [disc for disc in free_discs(patient, broken) if disc.upper.level in [s.level for s in run[:-1]]]
    if spanned and rng.random() < cage_chance:
        findings.append(_cage(work, one_of(spanned, rng), rng))
    return work.scanned(findings)


def add_cage(patient: Patient, rng: np.random.Generator, spared: Collection[str] = ()) -> Patient | None:
    if not (discs := free_discs(patient, spared)):
        return None
    work = _Metalwork(patient, rng)
    return work.scanned([_cage(work, disc, rng) for disc in worn_run(discs, by_weight({1: 0.75, 2: 0.25}, rng), rng)])


def _screw(work: _Metalwork, shape: Shape, side: int, rng: np.random.Generator) -> np.ndarray:
    """Returns the middle of its head in LPS."""
    region, scale = shape.level[0], shape.scale
    radius_mm = _SCREW_RADIUS_MM[region] * min(scale, 1.1) * rng.uniform(0.85, 1.1)
    pedicle = np.array([side * shape.pedicle_x_mm, shape.half_depth_mm + 5 * scale, 0.2 * shape.height_mm])
    pedicle += rng.normal(0, 0.7 * scale, 3)
    tip_y_mm = -shape.half_depth_mm * rng.uniform(0.2, 0.85)
    tip = np.array([pedicle[0] * rng.uniform(0.25, 0.7), tip_y_mm, shape.height_mm * rng.uniform(0, 0.28)])
    outward = (pedicle - tip) / np.linalg.norm(pedicle - tip)
    entry = pedicle + outward * (_PEDICLE_LENGTH_MM[region] - 5) * scale
    work.cast_tube(shape, np.array([tip, tip + 7 * scale * outward, entry]), radius_mm * np.array([0.5, 0.9, 1]))
    head = entry + outward * radius_mm * np.array([[1.6], [3.4]])
    work.cast_tube(shape, head, 1.8 * radius_mm)
    return shape.to_lps(head[1])


def _cage(work: _Metalwork, disc: Disc, rng: np.random.Generator) -> Finding:
    """A ring round bone graft: one wide, one oblique or two side by side, of metal or of plastic with markers."""
    width, depth = disc.half_width_mm, disc.half_depth_mm
    wide = [(0.0, rng.uniform(-0.2, 0) * depth, rng.uniform(0.6, 0.9) * width, rng.uniform(0.45, 0.7) * depth, 0.0)]
    oblique = [(rng.uniform(-0.15, 0.15) * width, -0.15 * depth, 0.24 * width, 0.8 * depth, rng.uniform(-1.4, 1.4))]
    paired = [(side * 0.38 * width, 0.0, 0.21 * width, 0.7 * depth, 0.0) for side in (1, -1)]
    is_metal, sunk_mm = rng.random() < _METAL_CAGE_CHANCE, rng.uniform(0.3, 2.0) * disc.upper.scale
    patch = patch_round(work.canvas, disc, 2, 4)
    beyond_ends_mm = np.abs(patch.z) - disc.half_height_at(patch.y) - sunk_mm
    for x_mm, y_mm, half_x_mm, half_y_mm, angle_rad in wide if depth < 11 else one_of((wide, oblique, paired), rng):
        cos, sin = float(np.cos(angle_rad)), float(np.sin(angle_rad))
        x, y = cos * (patch.x - x_mm) + sin * (patch.y - y_mm), cos * (patch.y - y_mm) - sin * (patch.x - x_mm)
        round_mm = 0.7 * min(half_x_mm, half_y_mm)
        past_x, past_y = np.abs(x) - half_x_mm + round_mm, np.abs(y) - half_y_mm + round_mm
        outline_mm = np.hypot(np.maximum(past_x, 0), np.maximum(past_y, 0)) - round_mm
        solid = patch.inside(np.maximum(outline_mm, beyond_ends_mm))
        wall = solid * patch.inside(-outline_mm - (1.4 if is_metal else 2.4) * disc.upper.scale)
        patch.paint(solid, rng.uniform(*_GRAFT_HU) * (1 + 0.3 * patch.clouds(3, rng)) + patch.noise(rng))
        if is_metal:
            work.cast(patch, wall)
        else:
            patch.paint(wall, rng.uniform(*_PLASTIC_HU) + patch.noise(rng))
            pins_mm = np.hypot(x, np.abs(y) - half_y_mm + 1.5) - 0.7
            work.cast(patch, patch.inside(np.maximum(pins_mm, beyond_ends_mm + 1)))
    return Finding("cage", disc.upper.level, float(is_metal))
