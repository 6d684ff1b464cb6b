"""Training examples for the edge fit: nearly right surfaces, on scans made thicker, noisier or softer."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from vertebra_mrf.segmentation.edges import edge_features, edge_targets
from vertebra_mrf.segmentation.shape import Shape
from vertebra_mrf.volume.grid import Volume, affine

_SCANS = 8
_SURFACES = 3
_MAX_VERTICES = 600


def edge_examples(
    image: Volume, mask: Volume, true_lps: np.ndarray, fitted: Shape, count: int, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Up to `count` features and targets of a vertebra whose vertices belong at `true_lps`, given the search's fit."""
    rows_each = np.clip(count // (_SCANS * _SURFACES), 1, _MAX_VERTICES)
    for n in range(_SCANS):
        scan = _degraded(image.crop(true_lps, 14), rng, keep=n < 2)
        for _ in range(_SURFACES):
            size = rng.uniform(0.1, 1)
            vertices = true_lps + 1.5 * size * (fitted.vertices_lps - true_lps) + 1.5 * size * _waves(true_lps, rng)
            normals = fitted.model.topology.normals(vertices)
            rows = rng.permutation(np.flatnonzero(image.contains(vertices)))[:rows_each]
            features = edge_features(scan, fitted, vertices, normals, rows, gain=np.exp(rng.normal(0, 0.25)))
            yield features.astype(np.float16), edge_targets(mask, vertices[rows], normals[rows])


def _waves(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A smooth random displacement of about 1 mm along each axis."""
    return np.sin(points @ rng.normal(0, 0.1, (3, 8)) + rng.uniform(0, 2 * np.pi, 8)) @ rng.normal(0, 0.5, (8, 3))


def _degraded(image: Volume, rng: np.random.Generator, *, keep: bool) -> Volume:
    voxels, strides = np.ascontiguousarray(image.voxels_kji), np.ones(3, int)
    if not keep:
        spacing = image.spacing_mm
        across = np.abs(image.ijk_to_lps[rng.choice([0, 2, 2]), :3] / spacing).argmax()
        strides[across] = max(1, round(rng.choice([1, 1, 2, 3, 4, 5]) / spacing[across]))
        blur = np.hypot(0.35 * (strides - 1), rng.choice([0, 0.6, 1.0]) / spacing)
        voxels = ndimage.gaussian_filter(voxels, blur[::-1], truncate=2.5)[:: strides[2], :: strides[1], :: strides[0]]
        voxels = voxels + rng.uniform(0, 50) * rng.standard_normal(voxels.shape, np.float32) + rng.uniform(-30, 30)
    return Volume(voxels, image.ijk_to_lps @ affine(np.diag(strides), np.zeros(3)))
