"""From surfaces to a label map in which neighbours never overlap."""

from collections.abc import Mapping

import numpy as np

from vertebra_mrf.geometry.mesh import Surface, enclosed, nearest_vertices
from vertebra_mrf.geometry.volume import Volume, places_kji
from vertebra_mrf.threads import thread_map


def empty_labels(grid: Volume, dtype: type = np.uint8) -> Volume:
    """Zeros on a scan's grid. They keep its NIfTI header, so that every viewer lays the mask over the scan."""
    return Volume(np.zeros(grid.voxels_kji.shape, dtype), grid.ijk_to_lps, nifti_header=grid.nifti_header)


def label_map(grid: Volume, surfaces: Mapping[int, Surface]) -> Volume:
    """Rasterise surfaces into a label map. A voxel that two enclose goes to the one in which it lies deeper."""
    labels = empty_labels(grid)
    boxes = {label: labels.crop(vertices, 0) for label, (vertices, _) in surfaces.items()}
    insides = thread_map(lambda label: enclosed(*surfaces[label], boxes[label]), surfaces)
    for (label, box), inside in zip(boxes.items(), insides, strict=True):
        contested = places_kji(inside & (box.voxels_kji > 0))
        rivals = box.voxels_kji[tuple(contested.T)]
        for rival in np.unique(rivals):
            kji = contested[rivals == rival]
            own_mm, theirs_mm = (_gaps_mm(surfaces[n][0], box.to_lps(kji[:, ::-1])) for n in (label, rival))
            inside[tuple(kji.T)] = own_mm > theirs_mm
        np.copyto(box.voxels_kji, label, where=inside)
    return labels


def _gaps_mm(vertices_lps: np.ndarray, points_lps: np.ndarray) -> np.ndarray:
    return np.linalg.norm(vertices_lps[nearest_vertices(vertices_lps, points_lps)] - points_lps, axis=1)


def fill_free(labels: Volume, surface: Surface, label: int) -> None:
    """Give a label to the voxels in a surface that have none yet."""
    box = labels.crop(surface[0], 0)
    box.voxels_kji[enclosed(*surface, box) & (box.voxels_kji == 0)] = label


def dice(a: np.ndarray, b: np.ndarray) -> float:
    """Overlap of two boolean arrays: 1 if they are equal, and 0 if they share nothing."""
    return 2 * int(np.count_nonzero(a & b)) / max(1, int(np.count_nonzero(a) + np.count_nonzero(b)))
