"""Putting the model's meshes on a label map, so that anybody's masks give the same points and findings."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from vertebra_mrf.anatomy.doubts import Doubt
from vertebra_mrf.anatomy.landmarks import Landmark, Vertebra, as_point
from vertebra_mrf.anatomy.levels import LEVELS, codes_at
from vertebra_mrf.geometry.frames import rotations
from vertebra_mrf.geometry.mesh import enclosed
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.matrix_threads import one_matrix_thread
from vertebra_mrf.progress import Progress, silent
from vertebra_mrf.segmentation.appearance import Region
from vertebra_mrf.segmentation.bones import Bone, neighbours_of
from vertebra_mrf.segmentation.corners import corners_on_plates
from vertebra_mrf.segmentation.ends import ATLAS, SACRUM, template_name
from vertebra_mrf.segmentation.labelling import dice
from vertebra_mrf.segmentation.mask_doubts import mask_doubts
from vertebra_mrf.segmentation.registration import Registration
from vertebra_mrf.segmentation.review import MAX_OUTSIDE_SHARE
from vertebra_mrf.segmentation.shape import ShapeModel
from vertebra_mrf.segmentation.specimens import Specimen, specimens_of

_QUARTER_TURNS = rotations(np.outer(np.arange(4), (0, 0, np.pi / 2)))
_SACRAL_TILTS = rotations(np.outer((0.0, 0.35, 0.7), (1, 0, 0)))
_LEAST_DICE = 0.88
_BEYOND_MM = 0.5
_NO_DISC_MM, _ONE_BODY_SHARE = 1.5, 1.2  # a body is about 0.85 times as high as it is deep


@one_matrix_thread()
def fit_masks(labels: Volume, regions: Mapping[str, Region], progress: Progress = silent) -> tuple[Bone, ...]:
    """A surface with landmarks for each level that is mostly in view, in the order of their names.

    The largest whole vertebra tells how the patient lies, and every other starts as its nearest neighbour ended.
    """
    specimens = [s for s in specimens_of(labels, 0, np.random.default_rng(0)) if template_name(s.level) in regions]
    if not specimens:
        return ()
    centres = {specimen: specimen.points_lps.mean(axis=0) for specimen in specimens}
    first = min(
        specimens, key=lambda s: (s.level in (ATLAS, SACRUM), round(s.cut_share, 2), -s.points_lps.var(0).sum())
    )
    doubts, done = mask_doubts(labels), dict[Specimen, Bone]()
    for n, specimen in enumerate(sorted(specimens, key=lambda s: np.linalg.norm(centres[s] - centres[first]))):
        progress(n / len(specimens), f"Measuring {specimen.level}")
        nearest = min(done, key=lambda s: np.linalg.norm(centres[s] - centres[specimen]), default=None)
        starts = done[nearest].axes[None] if nearest else _QUARTER_TURNS
        if specimen.level == SACRUM:
            starts = (starts[:, None] @ _SACRAL_TILTS).reshape(-1, 3, 3)
        model = regions[template_name(specimen.level)].shape
        done[specimen] = _fitted(specimen, model, starts, doubts.get(specimen.level, ()))
    bones = {bone.level: bone for bone in sorted(done.values(), key=lambda bone: LEVELS.index(bone.level))}
    for upper, lower in neighbours_of(list(bones.values())):
        if _are_one_body(upper, lower):
            doubt = Doubt("mask-split", upper=upper.level, lower=lower.level)
            for bone in (bones[upper.level], bones[lower.level]):
                bones[bone.level] = replace(bone, vertebra=bone.vertebra.with_reasons([doubt]))
    return tuple(bones.values())


def _are_one_body(upper: Bone, lower: Bone) -> bool:
    """Two low bodies with no disc between them, which would else be graded as two crush fractures."""
    if len(upper.marks.plates) + len(lower.marks.plates) < 4:
        return False
    top, gap_top, gap_foot, foot = (
        b.places_lps[code] @ upper.axes[:, 2] for b in (upper, lower) for code in ("MS", "MI")
    )
    depth_mm = np.linalg.norm(lower.landmarks_lps["PI"] - lower.landmarks_lps["AI"])
    return bool(gap_top - gap_foot < _NO_DISC_MM and top - foot < _ONE_BODY_SHARE * depth_mm)


def _fitted(specimen: Specimen, model: ShapeModel, starts: np.ndarray, doubts: Sequence[Doubt]) -> Bone:
    level, mask, registration = specimen.level, specimen.mask, Registration(model.topology, specimen)
    mean = model.mean(level)[: -len(model.codes)]
    vertices = registration.drawn(min((registration.aligned(mean, axes) for axes in starts), key=registration.gap_mm))
    bone = Bone(Vertebra(level, ()), model, vertices, np.zeros(len(vertices)))
    checks = {
        "mask-shape": dice(enclosed(*bone.surface, mask), mask.voxels_kji > 0.5) < _LEAST_DICE,
        "mask-cut-off": np.mean(~mask.contains(vertices)) > MAX_OUTSIDE_SHARE,
    }
    marks = tuple(
        Landmark(code, as_point(at) if mask.depth_mm(at) > -_BEYOND_MM else None, "predicted")
        for code, at in (bone.landmarks_lps | corners_on_plates(bone)).items()
        if code in codes_at(level)
    )
    reasons = (*doubts, *(Doubt(kind) for kind, failed in checks.items() if failed))
    centre = as_point(model.placed_on(level, vertices).pose.centre_lps)
    return replace(bone, vertebra=Vertebra(level, marks, review_reasons=reasons, pose_centre_lps=centre))
