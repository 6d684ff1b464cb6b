"""The vertebrae of a label map, as surfaces to learn from."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from vertebra_mrf.anatomy.levels import LEVELS, VERSE_IDS
from vertebra_mrf.anatomy.parts import SACRUM_LEVEL
from vertebra_mrf.geometry.frames import axes_from
from vertebra_mrf.geometry.mesh import isosurface
from vertebra_mrf.geometry.shrinking import shrink
from vertebra_mrf.geometry.topology import Topology
from vertebra_mrf.geometry.volume import Volume, filled_box
from vertebra_mrf.threads import thread_map

_POINTS, _SACRUM_POINTS = 2500, 7000
_MARGIN_MM = 12.0
_MAX_CUT_SHARE = 0.15
_MIN_VOLUME_MM3, _LEAST_OF_MEDIAN = 1000.0, 0.12


@dataclass(frozen=True, eq=False)
class Specimen:
    """One labelled vertebra. `mask` runs from 0 to 1 in a box that ends only where the scan does, or well clear of it.

    `axes` is a rough guess at its own frame, and `cut_share` the part of its surface that is the scan's border.
    """

    scan: int
    level: str
    mask: Volume
    points_lps: np.ndarray
    normals: np.ndarray
    axes: np.ndarray
    cut_share: float


def specimens_of(labels: Volume, scan: int, rng: np.random.Generator) -> list[Specimen]:
    """The vertebrae of a label map with VerSe's ids, without those of which the scan shows too little."""
    boxes = _boxes_lps(labels)
    masks = dict(zip(boxes, thread_map(lambda level: smooth_mask(labels, level, boxes[level]), boxes), strict=True))
    volumes_mm3 = {level: (mask.voxels_kji > 0.5).sum() * mask.spacing_mm.prod() for level, mask in masks.items()}
    # A process whose body lies beyond the scan is cut over little of its surface, so it goes by its size.
    least_mm3 = max(_MIN_VOLUME_MM3, _LEAST_OF_MEDIAN * np.median(list(volumes_mm3.values()) or 0))
    surfaces = {
        level: isosurface(mask, 0.5)
        for level, mask in masks.items()
        if volumes_mm3[level] > least_mm3 and mask.voxels_kji.min() < 0.5
    }
    centres = [vertices.mean(axis=0) for vertices, _ in surfaces.values()]
    specimens = []
    for n, (level, (vertices, triangles)) in enumerate(surfaces.items()):
        cut_share = _cut_share(masks[level])
        if cut_share < _MAX_CUT_SHARE:
            up = centres[max(n - 1, 0)] - centres[min(n + 1, len(centres) - 1)] + (0, 0, 10.0)
            chosen = rng.permutation(len(vertices))[: _SACRUM_POINTS if level == SACRUM_LEVEL else _POINTS]
            normals = Topology(triangles).normals(vertices)[chosen]
            axes = axes_from(np.array([1.0, 0, 0]), up)
            specimens.append(Specimen(scan, level, masks[level], vertices[chosen], normals, axes, cut_share))
    return specimens


def _boxes_lps(labels: Volume) -> dict[str, np.ndarray]:
    """By level, the first and the last corner of its voxels."""
    filled = labels.voxels_kji[box := filled_box(labels.voxels_kji)]
    spans = ndimage.find_objects(filled.astype(np.uint8), max(VERSE_IDS.values()))
    return {
        level: labels.to_lps((np.array([(s.start, s.stop - 1) for s in own]).T + [s.start for s in box])[:, ::-1])
        for level in LEVELS
        if (own := spans[VERSE_IDS[level] - 1])
    }


def smooth_mask(labels: Volume, level: str, around_lps: np.ndarray) -> Volume:
    """One level of a label map, in a box round (n, 3) points, running from 0 to 1."""
    crop = labels.crop(around_lps, _MARGIN_MM)
    mask = shrink(Volume(crop.voxels_kji == VERSE_IDS[level], crop.ijk_to_lps), 1.0)
    return Volume(ndimage.gaussian_filter(mask.voxels_kji, 0.6 / mask.spacing_mm[::-1], truncate=2), mask.ijk_to_lps)


def _cut_share(mask: Volume) -> float:
    inside = mask.voxels_kji > 0.5
    areas = 1 / mask.spacing_mm[::-1]
    cut = sum(area * inside.take([0, -1], axis).sum() for axis, area in enumerate(areas))
    free = sum(area * np.diff(inside, axis=axis).sum() for axis, area in enumerate(areas))
    return float(cut / (cut + free))
