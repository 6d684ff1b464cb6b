"""Training the `gvf` preset: the sparse MRF appearance model of Donner et al., from one example or many."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from vertebra_mrf.anatomy.landmarks import Vertebra
from vertebra_mrf.descriptors.gvf import GvfPatch
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.dataset import Case
from vertebra_mrf.geometry.volume import Volume, apply_affine
from vertebra_mrf.matching.anchors import learn_anchors
from vertebra_mrf.matching.building import build_sparse_model
from vertebra_mrf.matching.examples import MatchExample, Points
from vertebra_mrf.methods.gvf.images import interest_points, working_flow
from vertebra_mrf.methods.gvf.localizer import GvfLocalizer
from vertebra_mrf.methods.gvf.plane import all_moved, flattening, moved_volume, onto_image
from vertebra_mrf.methods.gvf.settings import GVF_SETTINGS
from vertebra_mrf.progress import Progress, silent

_VOXELS_PER_SIZE = {2: 21, 3: 14}


def train_gvf(
    cases: Sequence[Case], overrides: Mapping[str, Any] | None = None, seed: int = 0, progress: Progress = silent
) -> GvfLocalizer:
    """Train on each labelled vertebra as an example, or else on each image's set of freely named points."""
    settings = GVF_SETTINGS.updated(overrides)
    if settings.patch_frame != "upright" and "offset_weight" not in (overrides or {}):
        settings = settings.updated({"offset_weight": 0, "length_weight": 0.7})  # an offset would forbid rotation
    labelled = _structures(cases)
    shapes = [structure.points_lps for _, structures in labelled for structure in structures]
    first = labelled[0][0].read_volume()
    step_mm = settings.gvf_step_mm or _step_for(shapes, first)
    examples, centred = [], []
    for n, (case, structures) in enumerate(labelled):
        progress(0.8 * n / len(labelled), f"Gradient vector flow of {case.name}")
        volume = case.read_volume() if n else first
        if volume.is_2d != first.is_2d:
            raise InputError(f"'{labelled[0][0].name}' and '{case.name}' mix 2D with 3D; train a model for each kind.")
        flat = flattening(volume)
        for structure in structures:
            points = all_moved({code: onto_image(volume, point) for code, point in structure.points_lps.items()}, flat)
            flow = working_flow(moved_volume(volume, flat), step_mm, settings.gvf_mu, np.array(list(points.values())))
            examples.append((flow, interest_points(flow, settings.interest_points), points))
            centre = apply_affine(flat, onto_image(volume, np.asarray(structure.centre_lps)))
            centred.append({code: point - centre for code, point in points.items()})
    progress(0.8, "Building the sparse model")
    model = build_sparse_model([MatchExample(flow, points) for flow, _, points in examples], settings)
    patch, rng = GvfPatch(settings.gvf_mu, settings.patch_frame), np.random.default_rng(seed)
    return GvfLocalizer(
        model,
        {code: learn_anchors(patch, examples, code, rng) for code in model.objects},
        {code: np.mean([shape[code] for shape in centred if code in shape], axis=0) for code in model.objects},
        step_mm,
        first.is_2d,
        dict(Counter(structure.level for _, structures in labelled for structure in structures)),
    )


def _structures(cases: Sequence[Case]) -> list[tuple[Case, list[Vertebra]]]:
    """The vertebrae or the freely named sets, whichever hold more points; a stray marker does not decide."""
    counts = Counter(bool(v.level) for case in cases for v in case.vertebrae for _ in v.points_lps)
    if not counts:
        raise InputError("There are no landmarks to learn from; label at least one example.")
    levelled = counts[True] >= counts[False]
    found = [(case, [v for v in case.vertebrae if v.points_lps and bool(v.level) == levelled]) for case in cases]
    return [(case, structures) for case, structures in found if structures]


def _step_for(shapes: Sequence[Points], volume: Volume) -> float:
    """A working resolution in proportion to the structure, since a PNG has no millimetres and anatomy no one size."""
    sizes = []
    for points in (np.array(list(shape.values())) for shape in shapes if len(shape) > 1):
        gap = np.median(np.sort(np.linalg.norm(points[:, None] - points, axis=2))[:, 1])
        sizes.append(np.sqrt(gap * np.sqrt(points.var(axis=0).sum())))
    size = np.median(sizes) if sizes else np.ptp(volume.bounds_lps, axis=0).max() / 10
    finest = volume.spacing_mm[volume.size_ijk > 1].min(initial=np.inf)
    return float(max(size / _VOXELS_PER_SIZE[2 if volume.is_2d else 3], finest))
