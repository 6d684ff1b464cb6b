"""A vertebra more or less: the trunk is cut above and below one, and joined with it twice or not at all."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from vertebra_mrf.anatomy.landmarks import Vertebra, carried
from vertebra_mrf.anatomy.levels import LEVELS, VERSE_IDS
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.learning.simulation.chance import one_of
from vertebra_mrf.learning.simulation.deformation import disc_cut
from vertebra_mrf.learning.simulation.grids import enlarged
from vertebra_mrf.learning.simulation.joints import Cut
from vertebra_mrf.learning.simulation.painting import fading
from vertebra_mrf.learning.simulation.patient import Finding, Patient
from vertebra_mrf.learning.simulation.seams import Mismatch, mismatch
from vertebra_mrf.learning.simulation.shapes import Disc, discs_of, shapes_of
from vertebra_mrf.learning.simulation.warping import Warp, following_grid

REGIONS = {"C": "cervical", "T": "thoracic", "L": "lumbar"}

_USUAL_COUNTS = {"C": 7, "T": 12, "L": 5}
# Those that resemble both neighbours, so that each region keeps the look of its ends.
_REPEATABLE = {"C": ("C4", "C5"), "T": tuple(f"T{n}" for n in range(3, 12)), "L": ("L2", "L3", "L4")}
_MISFIT_SCALE_MM = 1.5
_AVOIDED_MM = 8.0  # added to the misfit of a diseased vertebra, or one at the end of the scan
_EASING_MM = 22.0  # over which the mismatch of the faces is taken up, at the spine
_FAR_EASING = 0.3  # and how that grows with the distance from it
_BLEND_SHARE = 0.45  # of the layer that would yield at a joint
_SEAM_STEP_MM = np.array([2.0, 3.0, 3.0])


def change_count(region: str, change: int, patient: Patient, rng: np.random.Generator) -> Patient | None:
    """One vertebra more (`change` = 1) or less (-1) in the region `"C"`, `"T"` or `"L"`."""
    count = region_count(patient, region) + change
    if abs(count - _USUAL_COUNTS[region]) > 1 or f"{region}{count}" not in LEVELS:
        return None
    marked = {finding.level for finding in patient.findings if finding.kind not in ("scoliosis", "kyphosis")}
    pairs = [
        (above, below)
        for above, below in pairwise(discs_of(shapes_of(patient)))
        if above.lower is below.upper and above.lower.is_whole and above.lower.level in _REPEATABLE[region]
        if below.lower.level[0] == region
    ]
    if not pairs:
        return None
    misfits_mm = np.array([_misfit_mm(*pair) for pair in pairs])
    for n, (above, below) in enumerate(pairs):
        is_at_border = not (above.upper.is_whole and below.lower.is_whole)
        misfits_mm[n] += _AVOIDED_MM * (is_at_border + (above.lower.level in marked))
    above, below = one_of(pairs, rng, list(np.exp((misfits_mm.min() - misfits_mm) / _MISFIT_SCALE_MM)))
    level = above.lower.level
    upper_face, lower_face = (below, above) if change > 0 else (above, below)
    names = _names_below(level, change)
    result = _joined(patient, upper_face, lower_face, names)

    def on_side(finding: Finding, face: Disc, side: int) -> bool:
        last_above = LEVELS.index(face.upper.level)
        return (LEVELS.index(finding.level) <= last_above) == (side > 0) if finding.level in LEVELS else side > 0

    kind = f"{'extra' if change > 0 else 'missing'}-{REGIONS[region]}"
    findings = (
        *(f for f in patient.findings if on_side(f, upper_face, 1)),
        *(replace(f, level=names.get(f.level, f.level)) for f in patient.findings if on_side(f, lower_face, -1)),
        Finding(kind, names[level] if change > 0 else level, count),
    )
    return replace(result, findings=findings)


def region_count(patient: Patient, region: str) -> int:
    """How many vertebrae the region has, as far as the findings and the names in view tell."""
    for finding in reversed(patient.findings):
        if finding.kind in (f"extra-{REGIONS[region]}", f"missing-{REGIONS[region]}"):
            return int(finding.value)
    for disc in discs_of(shapes_of(patient)):
        if disc.upper.level[0] == region != disc.lower.level[0]:
            return int(disc.upper.level[1:])
    numbers = [int(v.level[1:]) for v in patient.vertebrae if v.level in LEVELS and v.level[0] == region]
    return max([_USUAL_COUNTS[region], *numbers])


def _names_below(level: str, change: int) -> dict[str, str]:
    """New names for `level` and the rest of its region."""
    old = [name for name in LEVELS[LEVELS.index(level) :] if name[0] == level[0]]
    return {name: new for name in old if (new := f"{level[0]}{int(name[1:]) + change}") in LEVELS}


def _misfit_mm(above: Disc, below: Disc) -> float:
    """How unlike the two discs and the arches round them are."""
    first, second = (
        disc.to_local(np.array([shape.point_lps(c) for shape in (disc.upper, disc.lower) for c in shape.points_mm]))
        for disc in (above, below)
    )
    return float(np.linalg.norm(first - second, axis=1).mean())


class _Half:
    """The part above (`side` = 1) or below (-1) its own face, which is laid on the seam."""

    def __init__(self, face: Disc, seam: Cut, side: int, misfit: Mismatch) -> None:
        self._face, self._seam, self._side, self._misfit = face, seam, side, misfit

    def backward(self, rows_lps: np.ndarray) -> np.ndarray:
        local = self._seam.frame.rows_to_local(rows_lps)
        easing_mm = _EASING_MM * self._seam.scale + _FAR_EASING * np.hypot(local[0], local[1])
        share = fading(np.abs(local[2]) / easing_mm, 0.0, 1.0)
        near = share > 0
        local[:2, near] += self._side * share[near] * self._misfit.at(local[:, near])
        return self._face.to_lps(local.T).T.astype(np.float32)

    def forward(self, points_lps: np.ndarray) -> np.ndarray:
        """Nearly where (n, 3) points go."""
        return self._seam.frame.to_lps(self._face.to_local(points_lps))

    def own(self, vertebrae: tuple[Vertebra, ...]) -> tuple[Vertebra, ...]:
        """Named vertebrae go by their level, and free points by where they lie."""
        last_above, kept = LEVELS.index(self._face.upper.level), []
        for vertebra in vertebrae:
            if vertebra.level not in LEVELS:
                heights = {code: self._face.to_local(point)[2] for code, point in vertebra.points_lps.items()}
                marks = tuple(m for m in vertebra.landmarks if heights.get(m.code, 0) * self._side > 0)
                kept.append(replace(vertebra, landmarks=marks))
            elif (LEVELS.index(vertebra.level) <= last_above) == (self._side > 0):
                kept.append(vertebra)
        return tuple(kept)


def _joined(patient: Patient, upper_face: Disc, lower_face: Disc, names: dict[str, str]) -> Patient:
    seam = disc_cut(lower_face)
    misfit = mismatch(patient.volume, disc_cut(upper_face), seam)
    top, foot = _Half(upper_face, seam, 1, misfit), _Half(lower_face, seam, -1, misfit)
    centres = np.array([shape.centre_lps for shape in shapes_of(patient)])
    is_above = upper_face.to_local(centres)[:, 2] > 0
    is_below = lower_face.to_local(centres)[:, 2] < 0
    grid = following_grid(patient.volume, centres, np.vstack([top.forward(centres[is_above]), centres[is_below]]))
    top_warp, foot_warp = Warp(patient, grid, top.backward), Warp(patient, grid, foot.backward)

    share = _upper_share(grid, seam)
    start = int(np.argmax((share > 0).any(axis=(1, 2))))
    stop = max(start, len(share) - int(np.argmax((share[::-1] < 1).any(axis=(1, 2)))))
    top_voxels, top_labels = top_warp.slices(start, len(share))
    foot_voxels, foot_labels = foot_warp.slices(0, stop)
    share, both = share[start:stop], stop - start
    blend = foot_voxels[start:] + share * (top_voxels[:both] - foot_voxels[start:])
    volume, mask = Volume(np.concatenate([foot_voxels[:start], blend, top_voxels[both:]]), grid.ijk_to_lps), None
    if top_labels is not None and foot_labels is not None:
        # A process that crosses the seam belongs to the vertebra that now stands in its owner's place.
        upper_level, lower_level = upper_face.upper.level, names[lower_face.lower.level]
        top_labels = _relabelled(top_labels, {upper_face.lower.level: lower_level})
        foot_labels = _relabelled(foot_labels, names | {lower_face.upper.level: upper_level})
        chosen = np.where(share > 0.5, top_labels[:both], foot_labels[start:])
        mask = Volume(np.concatenate([foot_labels[:start], chosen, top_labels[both:]]), grid.ijk_to_lps)

    uppers = carried(top.own(patient.vertebrae), lambda points: top_warp.settled(points, top.forward(points)))
    lowers = carried(foot.own(patient.vertebrae), lambda points: foot_warp.settled(points, points))
    named = [v for v in uppers if v.level in LEVELS]
    named += [replace(v, level=names.get(v.level, v.level)) for v in lowers if v.level in LEVELS]
    free = [_with_points_of(v, (*uppers, *lowers)) for v in patient.vertebrae if v.level not in LEVELS]
    return Patient(volume, (*named, *free), mask).seen_in(grid.contains)


def _upper_share(grid: Volume, seam: Cut) -> np.ndarray:
    """How much of each voxel comes from the upper part."""
    shape = np.array(grid.voxels_kji.shape)
    counts = np.minimum(shape, np.ceil(shape * grid.spacing_mm[::-1] / (2 * _SEAM_STEP_MM)).astype(int) + 1)
    kji = np.meshgrid(*map(np.linspace, np.zeros(3), shape - 1, counts), indexing="ij")
    local = np.moveaxis(seam.frame.to_local(grid.to_lps(np.stack(kji[::-1], axis=-1))), -1, 0)
    half_mm = np.maximum(_BLEND_SHARE * seam.yielding_mm(local), 0.7 * grid.spacing_mm[2])
    share = enlarged(0.5 + seam.height_mm(local) / (2 * half_mm), grid.voxels_kji.shape)
    return share.clip(0, 1, out=share)


def _relabelled(labels: np.ndarray, names: dict[str, str]) -> np.ndarray:
    result = labels.copy()
    for old, new in names.items():
        result[labels == VERSE_IDS[old]] = VERSE_IDS[new]
    return result


def _with_points_of(free: Vertebra, parts: tuple[Vertebra, ...]) -> Vertebra:
    positions = {m.code: m.position_lps for part in parts if part.level == free.level for m in part.landmarks}
    return replace(free, landmarks=tuple(replace(m, position_lps=positions.get(m.code)) for m in free.landmarks))
