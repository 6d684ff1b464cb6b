"""From surfaces to a label map in which neighbours never overlap."""

from collections.abc import Mapping

import numpy as np
from scipy.spatial import KDTree

from vertebra_mrf.geometry.mesh import Surface, enclosed
from vertebra_mrf.geometry.volume import Volume


def empty_labels(grid: Volume, dtype: type = np.uint8) -> Volume:
    """Zeros on a scan's grid. They keep its NIfTI header, so that every viewer lays the mask over the scan."""
    return Volume(np.zeros(grid.voxels_kji.shape, dtype), grid.ijk_to_lps, nifti_header=grid.nifti_header)


def label_map(grid: Volume, surfaces: Mapping[int, Surface]) -> Volume:
    """Rasterise surfaces into a label map. A voxel that two enclose goes to the one in which it lies deeper."""
    labels, trees = empty_labels(grid), {label: KDTree(vertices) for label, (vertices, _) in surfaces.items()}
    for label, (vertices, triangles) in surfaces.items():
        box = labels.crop(vertices, 0)
        inside = enclosed(vertices, triangles, box)
        for rival in np.unique(box.voxels_kji[inside & (box.voxels_kji > 0)]):
            contested = tuple(places_kji(inside & (box.voxels_kji == rival)).T)
            points = box.to_lps(np.column_stack(contested[::-1]))
            inside[contested] = trees[label].query(points)[0] > trees[rival].query(points)[0]
        box.voxels_kji[inside] = label
    return labels


def fill_free(labels: Volume, surface: Surface, label: int) -> None:
    """Give a label to the voxels in a surface that have none yet."""
    box = labels.crop(surface[0], 0)
    box.voxels_kji[enclosed(*surface, box) & (box.voxels_kji == 0)] = label


def places_kji(chosen: np.ndarray) -> np.ndarray:
    """`np.argwhere`, which is many times slower in three dimensions than in one."""
    return np.column_stack(np.unravel_index(np.flatnonzero(chosen), chosen.shape))


def dice(a: np.ndarray, b: np.ndarray) -> float:
    """Overlap of two boolean arrays: 1 if they are equal, and 0 if they share nothing."""
    return 2 * int(np.count_nonzero(a & b)) / max(1, int(np.count_nonzero(a) + np.count_nonzero(b)))
