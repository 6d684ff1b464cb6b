"""Fitting the appearance model to a scan's vertebrae: seed, search and edge fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from vertebra_mrf.anatomy.codes import STANDARD_CODES
from vertebra_mrf.anatomy.landmarks import Vertebra
from vertebra_mrf.anatomy.levels import LEVELS
from vertebra_mrf.anatomy.poses import pose_of
from vertebra_mrf.geometry.mesh import enclosed
from vertebra_mrf.geometry.pyramid import Pyramid
from vertebra_mrf.geometry.shrinking import CT_RANGE_HU
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.matrix_threads import one_matrix_thread
from vertebra_mrf.progress import Progress, silent
from vertebra_mrf.segmentation.appearance import AppearanceModel, Region
from vertebra_mrf.segmentation.bones import Bone
from vertebra_mrf.segmentation.edges import fit_edges
from vertebra_mrf.segmentation.ends import ATLAS, AXIS, DENS_CODES, SACRUM, sacral_corners, template_name
from vertebra_mrf.segmentation.labelling import dice
from vertebra_mrf.segmentation.marks import marks_of
from vertebra_mrf.segmentation.shape import Shape
from vertebra_mrf.segmentation.texture import search, texture_pyramid
from vertebra_mrf.threads import run_together

Landmarks = Mapping[str, np.ndarray]

# The head may be turned or bent, and the sacrum's curve says little about its endplate.
_FURTHER_STARTS_RAD = {
    ATLAS: [(0.0, 0.0, 0.4), (0.0, 0.0, -0.4), (0.3, 0.0, 0.0), (-0.3, 0.0, 0.0)],
    SACRUM: [(0.22, 0.0, 0.0), (-0.22, 0.0, 0.0)],
}
_LEAST_OF_ATLAS = 0.3
_THINNEST_BODY_MM = 2.5


@dataclass(frozen=True, eq=False)
class Fit(Bone):
    """The surface of one vertebra after each stage, so that a bad result can be explained.

    `texture_error` and `agreement` are as in `SegmentedVertebra`. `metal_share` is the part of the segment that is
    denser than any bone, and `outside_share` the part of its surface that lies outside the scan.
    """

    seed: Shape
    searched: Shape
    texture_error: float
    agreement: float
    metal_share: float
    outside_share: float


def seed_shapes(
    regions: Mapping[str, Region], vertebrae: Sequence[Vertebra], spared: Sequence[Vertebra] = ()
) -> list[tuple[Vertebra, Shape]]:
    """The mean shape warped to the landmarks, for each vertebra that has a position and a model and is not `spared`.

    One with too few landmarks for a frame of its own starts out turned like its nearest neighbour.
    """
    poses = [pose for vertebra in vertebrae if (pose := pose_of(vertebra.points_lps))]
    seeds = []
    for vertebra in (vertebra for vertebra in vertebrae if vertebra not in spared):
        level, centre, points = vertebra.level, vertebra.centre_lps, vertebra.points_lps
        if level not in ("", ATLAS) and template_name(level) in regions and centre is not None:
            axes = poses[np.argmin([np.linalg.norm(p.centre_lps - centre) for p in poses])].axes if poses else np.eye(3)
            if level == SACRUM and {"PS", "AS"} <= points.keys():
                own = pose_of(sacral_corners(points["PS"], points["AS"], axes[:, 0]))
                centre, axes = (own.centre_lps, own.axes) if own else (centre, axes)
            seeds.append((vertebra, regions[template_name(level)].shape.place(level, centre, axes).warped_to(points)))
    return seeds


def fit_vertebra(
    pyramid: Pyramid, appearance: AppearanceModel, vertebra: Vertebra, seed: Shape, held_lps: Landmarks | None = None
) -> Fit:
    """Search from `seed`, held by the vertebra's landmarks or else by `held_lps`, and then fit the edge."""
    textures, held_lps = appearance.regions[template_name(vertebra.level)].textures, held_lps or vertebra.points_lps
    starts = [seed.turned(turn).warped_to(held_lps) for turn in _FURTHER_STARTS_RAD.get(vertebra.level, ())]
    searched, error = search(pyramid, textures, [seed, *starts], held_lps)
    vertices, spreads_mm = fit_edges(pyramid.base, appearance.edges, searched)
    marks = marks_of(seed.model, seed.level)
    vertices = marks.with_plates_apart(vertices, searched.pose.axes @ marks.axes[:, 2], _THINNEST_BODY_MM)
    box, triangles = pyramid.base.crop(np.vstack([vertices, searched.vertices_lps]), 0), seed.model.topology.triangles
    inside = enclosed(vertices, triangles, box)
    agreement = dice(inside, enclosed(searched.vertices_lps, triangles, box))
    metal_share = float((box.voxels_kji[inside] > CT_RANGE_HU[1] - 1).sum() / max(1, inside.sum()))
    outside_share = float(np.mean(~pyramid.base.contains(vertices)))
    return Fit(vertebra, seed.model, vertices, spreads_mm, seed, searched, error, agreement, metal_share, outside_share)


def fit_atlas(pyramid: Pyramid, appearance: AppearanceModel, axis: Fit) -> Fit | None:
    """Fit C1 round the dens of a fitted C2, unless the scan shows too little of it. It shares the doubts about C2."""
    if template_name(ATLAS) not in appearance.regions:
        return None
    dens, pose = {code: axis.landmarks_lps[code] for code in DENS_CODES}, axis.searched.pose
    seed = appearance.regions[template_name(ATLAS)].shape.place(ATLAS, pose.centre_lps, pose.axes).warped_to(dens)
    if pyramid.base.contains(seed.vertices_lps).mean() < _LEAST_OF_ATLAS:
        return None
    return fit_vertebra(pyramid, appearance, _atlas_above(axis.vertebra), seed, dens)


def _atlas_above(axis: Vertebra) -> Vertebra:
    return Vertebra(ATLAS, (), review_reasons=axis.review_reasons)


def pyramid_round(volume: Volume, shapes: Sequence[Shape]) -> Pyramid:
    return texture_pyramid(volume, np.concatenate([shape.vertices_lps for shape in shapes]))


@one_matrix_thread()
def fit_vertebrae(
    volume: Volume,
    appearance: AppearanceModel,
    vertebrae: Sequence[Vertebra],
    progress: Progress = silent,
    earlier: Sequence[Fit] = (),
) -> tuple[Fit, ...]:
    """Fit the appearance model to each vertebra that `seed_shapes` can start, and to C1 if C2 is among them.

    An `earlier` fit of the same level from the same learned points is kept.
    """
    known = {_start_of(fit.vertebra): fit for fit in earlier}
    seeds = seed_shapes(appearance.regions, vertebrae, spared=[v for v in vertebrae if _start_of(v) in known])
    fits = {fit.level: fit for fit in _fit_seeds(volume, appearance, seeds, progress)} if seeds else {}
    for vertebra in vertebrae:
        if vertebra.level != ATLAS and (fit := known.get(_start_of(vertebra))):
            fits[vertebra.level] = fit if fit.vertebra == vertebra else replace(fit, vertebra=vertebra)
            if vertebra.level == AXIS:
                fits |= {f.level: replace(f, vertebra=_atlas_above(vertebra)) for f in earlier if f.level == ATLAS}
    return tuple(fits[level] for level in LEVELS if level in fits)


def _fit_seeds(
    volume: Volume, appearance: AppearanceModel, seeds: Sequence[tuple[Vertebra, Shape]], progress: Progress
) -> list[Fit]:
    progress(0, "Segmenting")
    pyramid = pyramid_round(volume, [seed for _, seed in seeds])

    def job(vertebra: Vertebra, seed: Shape, report: Progress) -> list[Fit | None]:
        report(0, f"Segmenting {vertebra.level}")
        fit = fit_vertebra(pyramid, appearance, vertebra, seed)
        return [fit, fit_atlas(pyramid, appearance, fit) if vertebra.level == AXIS else None]

    jobs = [(1.0, partial(job, vertebra, seed)) for vertebra, seed in seeds]
    return [fit for fits in run_together(jobs, progress) for fit in fits if fit]


def _start_of(vertebra: Vertebra) -> tuple:
    """All that a fit depends on, but for the neighbour that turns a vertebra with few points."""
    return vertebra.level, *((m.code, m.position_lps) for m in vertebra.landmarks if m.code in STANDARD_CODES)
