"""The size and place of each label of a label map, from a sample of its voxels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vertebra_mrf.geometry.volume import Volume, places_kji

_STEP_MM = 2.5


@dataclass(frozen=True, eq=False)
class Blob:
    """`radius_mm` is the root mean square of the distance from its centre."""

    volume_ml: float
    centre_lps: np.ndarray
    radius_mm: float


def thinned(labels: Volume, step_mm: float) -> Volume:
    """A view of every so many voxels, at most `step_mm` apart unless the voxels are larger."""
    i, j, k = strides = np.maximum(step_mm // labels.spacing_mm, 1).astype(int)
    return Volume(labels.voxels_kji[::k, ::j, ::i], labels.ijk_to_lps @ np.diag([*strides, 1]))


def blobs_of(labels: Volume) -> dict[int, Blob]:
    """By label, without the background."""
    coarse = thinned(labels, _STEP_MM)
    places = tuple(places_kji(coarse.voxels_kji != 0).T)
    ids, points_lps = coarse.voxels_kji[places].astype(np.intp), coarse.to_lps(np.column_stack(places[::-1]))
    counts = np.bincount(ids)
    sums = np.column_stack([np.bincount(ids, column) for column in (*points_lps.T, (points_lps**2).sum(axis=1))])
    voxel_ml = abs(np.linalg.det(coarse.ijk_to_lps)) / 1000
    return {int(n): _blob(counts[n] * voxel_ml, sums[n] / counts[n]) for n in np.flatnonzero(counts)}


def merged(blobs: Sequence[Blob]) -> Blob:
    """Several as one."""
    moments = [(*blob.centre_lps, blob.radius_mm**2 + blob.centre_lps @ blob.centre_lps) for blob in blobs]
    volumes_ml = [blob.volume_ml for blob in blobs]
    return _blob(sum(volumes_ml), np.average(moments, axis=0, weights=volumes_ml))


def _blob(volume_ml: float, moments: np.ndarray) -> Blob:
    """From the means of x, y, z and their summed squares."""
    return Blob(float(volume_ml), moments[:3], float(np.sqrt(max(moments[3] - moments[:3] @ moments[:3], 0))))
