"""Fitting the appearance model to a scan's vertebrae: seed, search and edge fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from vertebra_mrf.anatomy.landmarks import Vertebra
from vertebra_mrf.anatomy.levels import SEGMENTED_LEVELS, region_of
from vertebra_mrf.anatomy.poses import pose_of
from vertebra_mrf.geometry.mesh import enclosed
from vertebra_mrf.geometry.pyramid import Pyramid
from vertebra_mrf.geometry.shrinking import CT_RANGE_HU
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.progress import Progress, silent
from vertebra_mrf.segmentation.appearance import AppearanceModel, Region
from vertebra_mrf.segmentation.edges import fit_edges
from vertebra_mrf.segmentation.labelling import dice
from vertebra_mrf.segmentation.shape import Shape
from vertebra_mrf.segmentation.texture import search, texture_pyramid


@dataclass(frozen=True, eq=False)
class Fit:
    """The surface of one vertebra after each stage, so that a bad result can be explained.

    `texture_error` and `agreement` are as in `SegmentedVertebra`. `metal_share` is the part of the segment that is
    denser than any bone, and `outside_share` the part of its surface that lies outside the scan.
    """

    vertebra: Vertebra
    seed: Shape
    searched: Shape
    vertices_lps: np.ndarray
    texture_error: float
    agreement: float
    metal_share: float
    outside_share: float

    @property
    def triangles(self) -> np.ndarray:
        return self.seed.model.topology.triangles


def seed_shapes(regions: Mapping[str, Region], vertebrae: Sequence[Vertebra]) -> list[tuple[Vertebra, Shape]]:
    """The mean shape warped to the landmarks, for each vertebra that has a position and a model.

    One with too few landmarks for a frame of its own starts out turned like its nearest neighbour.
    """
    poses = [pose for vertebra in vertebrae if (pose := pose_of(vertebra.points_lps))]
    seeds = []
    for vertebra in vertebrae:
        centre = vertebra.centre_lps
        if vertebra.level in SEGMENTED_LEVELS and region_of(vertebra.level) in regions and centre is not None:
            axes = poses[np.argmin([np.linalg.norm(p.centre_lps - centre) for p in poses])].axes if poses else np.eye(3)
            mean = regions[region_of(vertebra.level)].shape.place(vertebra.level, centre, axes)
            seeds.append((vertebra, mean.warped_to(vertebra.points_lps)))
    return seeds


def fit_vertebra(pyramid: Pyramid, appearance: AppearanceModel, vertebra: Vertebra, seed: Shape) -> Fit:
    """Search from `seed`, held by the vertebra's landmarks, and then fit the edge."""
    searched, error = search(pyramid, appearance.regions[region_of(vertebra.level)].textures, seed, vertebra.points_lps)
    vertices = fit_edges(pyramid.base, appearance.edges, searched)
    box, triangles = pyramid.base.crop(np.vstack([vertices, searched.vertices_lps]), 0), seed.model.topology.triangles
    inside = enclosed(vertices, triangles, box)
    agreement = dice(inside, enclosed(searched.vertices_lps, triangles, box))
    metal_share = float((box.voxels_kji[inside] > CT_RANGE_HU[1] - 1).sum() / max(1, inside.sum()))
    outside_share = float(np.mean(~pyramid.base.contains(vertices)))
    return Fit(vertebra, seed, searched, vertices, error, agreement, metal_share, outside_share)


def pyramid_round(volume: Volume, shapes: Sequence[Shape]) -> Pyramid:
    return texture_pyramid(volume, np.concatenate([shape.vertices_lps for shape in shapes]))


def fit_vertebrae(
    volume: Volume, appearance: AppearanceModel, vertebrae: Sequence[Vertebra], progress: Progress = silent
) -> tuple[Fit, ...]:
    """Fit the appearance model to each vertebra that `seed_shapes` can start."""
    seeds = seed_shapes(appearance.regions, vertebrae)
    if not seeds:
        return ()
    pyramid = pyramid_round(volume, [seed for _, seed in seeds])
    fits = []
    for n, (vertebra, seed) in enumerate(seeds):
        progress(n / len(seeds), f"Segmenting {vertebra.level}")
        fits.append(fit_vertebra(pyramid, appearance, vertebra, seed))
    return tuple(fits)
