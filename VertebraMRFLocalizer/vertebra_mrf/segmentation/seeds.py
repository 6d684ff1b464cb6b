"""Seeds for other tools: where each vertebra lies, and voxels that are safely inside or outside it."""

from collections.abc import Sequence

import numpy as np

from vertebra_mrf.anatomy.levels import VERSE_IDS
from vertebra_mrf.geometry.mesh import enclosed
from vertebra_mrf.geometry.volume import Volume, from_matvec
from vertebra_mrf.segmentation.fitting import Fit
from vertebra_mrf.segmentation.labelling import empty_labels
from vertebra_mrf.segmentation.results import BACKGROUND_LABEL, VertebraSeed

_ROI_MARGIN_MM = 8.0
_INSIDE_MM = 1.5
_BACKGROUND_FROM_MM, _BACKGROUND_TO_MM = 3.5, 9.0


def vertebra_seed(fit: Fit) -> VertebraSeed:
    """Derive a vertebra's transform, box and surface from its landmarks alone."""
    shape = fit.seed
    along = shape.vertices_lps @ shape.pose.axes
    low, high = along.min(axis=0) - _ROI_MARGIN_MM, along.max(axis=0) + _ROI_MARGIN_MM
    return VertebraSeed(
        level=shape.level,
        label=VERSE_IDS[shape.level],
        model_to_lps=from_matvec(shape.pose.scaled_axes, shape.pose.centre_lps),
        roi_centre_lps=shape.pose.axes @ (low + high) / 2,
        roi_axes=shape.pose.axes,
        roi_size_mm=high - low,
        vertices_lps=shape.vertices_lps,
        triangles=fit.triangles,
    )


def seed_labels(labels: Volume, fits: Sequence[Fit]) -> Volume:
    """The cores of the segments in `labels`, and a shell of background round them, with undecided voxels between.

    A core is where the search and the edge fit agree. The warped mean shape alone would miss the thin processes.
    """
    seeds = empty_labels(labels)
    for distance_mm, label in ((_BACKGROUND_TO_MM, BACKGROUND_LABEL), (_BACKGROUND_FROM_MM, 0)):
        for fit in fits:
            np.copyto(_box(fit, seeds).voxels_kji, label, where=_within(fit, distance_mm, seeds))
    for fit in fits:
        box, segments, label = _box(fit, seeds), _box(fit, labels).voxels_kji, VERSE_IDS[fit.vertebra.level]
        core = _within(fit, -_INSIDE_MM, seeds) & enclosed(fit.searched.vertices_lps, fit.triangles, box)
        np.copyto(box.voxels_kji, core * np.uint8(label), where=segments == label)
    return seeds


def _box(fit: Fit, grid: Volume) -> Volume:
    return grid.crop(fit.vertices_lps, _BACKGROUND_TO_MM)


def _within(fit: Fit, distance_mm: float, grid: Volume) -> np.ndarray:
    """The voxels of a fit's box that lie inside its surface once that has been moved outwards."""
    return enclosed(fit.vertices_lps + distance_mm * fit.normals, fit.triangles, _box(fit, grid))
